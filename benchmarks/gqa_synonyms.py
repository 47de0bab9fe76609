"""Model-labelled synonyms of common words in GQA's graphs, for measuring only: nothing was tuned on them."""

import re

import mgn
from mgn.training.mgn.synonyms import Synonyms

CANDIDATES = """
man: chap, adult male; woman: madam, adult female; child: tot, juvenile; people: folks, humans
boy: schoolboy; girl: schoolgirl; dog: pooch, doggy; cat: pussycat, tomcat; bird: fowl, birdie
cow: bovine, heifer; elephant: pachyderm; sheep: ewe; horse: equine, mare; car: auto, motor car
motorcycle: motor bike, chopper; bicycle: pedal bike; airplane: jetliner, jet plane; boat: watercraft
television: telly, television set; refrigerator: icebox; laptop: notebook computer; phone: handset
toilet: lavatory, commode; sink: washbasin, basin; bed: bunk, cot; curtain: drapery; rug: floor mat
shelf: ledge, shelving; cabinet: cupboard unit, credenza; glasses: spectacles; shoe: loafer; coat: overcoat
dress: frock; backpack: rucksack, knapsack; suitcase: valise; trash can: dustbin, wastebasket
picture: photograph, snapshot; box: carton; rock: boulder; field: meadow, pasture land; house: dwelling
bush: shrubbery; flower: bloom, blossom; road: roadway, motorway; beach: seashore, seaside; cake: gateau
large: sizable, gigantic; small: diminutive, teeny; long: lengthy; young: youthful; empty: vacant
closed: shut; clean: spotless; colorful: multicoloured, colourful; striped: stripy; purple: violet
pink: rosy, pinkish; silver: silvery; dark: darkened; green: greenish; blue: bluish; red: reddish
wearing: sporting, attired in; holding: clutching; near: in the vicinity of, alongside
inside: within; above: overhead of; sitting on: seated on, perched upon; standing on: standing upon
lying on: reclining on; looking at: peering at, glancing at; pulling: tugging; eating: munching on
pants: slacks, pair of trousers; shirt: button-down shirt; sidewalk: footpath, footway; building: edifice
table: dining surface; chair: seating; couch: settee, divan; plate: dinner dish; cup: beaker; bottle: flask
fence: railings, paling; train: railway train; bus: omnibus; truck: lorry; umbrella: parasol, brolly
pillow: bolster; lamp: light fitting; sign: signboard, placard; window: windowpane; hat: headgear
white: snow-white; black: jet-black; brown: brownish; yellow: yellowish; gray: grayish; wood: timber
metal: made of metal; tall: lofty, towering; behind: at the back of, to the rear of; under: lower than
carrying: toting, lugging; riding: astride; watching: viewing; next to: adjacent to, adjoining
"""


def unseen_synonyms(folder, model):
    """For each word, its first synonym that is no label of the graphs, is on no list, stands in no training
    question, and is no neighbour that training swapped in."""
    scenes = mgn.read_scenes(folder / "train_sceneGraphs.json.gz").values()
    labels = {label.value for scene in scenes for item in scene.objects for label in item.all_labels}
    relations = {edge.label for scene in scenes for edge in scene.edges}
    near = Synonyms((), labels, relations, model.network.vectors, model.world, 0).near
    seen = labels.union(relations, *near.values(), *map(model.world.covered, model.world.classes))
    names = ("on_graphs", "ambiguous", "photos", "programs_only", "logical_forms")
    asked = (one for name in names for one in mgn.read_questions(folder / f"train_{name}.json.gz", mgn.OPEN))
    text = " ".join(re.findall(r"\w+", " ".join(one.question for one in asked).lower()))
    swaps = {}
    for entry in re.split(r"[;\n]", CANDIDATES.strip()):
        word, others = entry.strip().split(": ")
        if fresh := [other for other in others.split(", ") if other not in seen and f" {other} " not in text]:
            swaps[word] = fresh[0]
    return swaps
