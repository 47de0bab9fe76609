"""Model-labelled synonyms of common words in GQA's graphs, for measuring only."""

import re

import mgn
from mgn.training.mgn.synonyms import Synonyms

CANDIDATES = """
man: gent, fellow, bloke; woman: dame, gal; boy: lad, youngster; girl: lass, maiden
person: individual, human; shirt: chemise, jersey top; car: automobile, motorcar
road: highway, thoroughfare; street: avenue, boulevard; building: edifice, structure; grass: turf, sod
plate: platter, dinner dish; table: tabletop desk, dining board; chair: seating, recliner
couch: settee, divan; dog: hound, canine; cat: feline, kitty; horse: steed, stallion; boat: vessel, skiff
bag: sack, satchel; pants: slacks, britches; hat: headgear, bonnet; jacket: parka, anorak
fence: railings, fencing; sign: signboard, placard; bus: coach bus, omnibus
train: railway train, locomotive engine; bike: pushbike, cycle; airplane: aeroplane, airliner
pillow: cushion, bolster; cup: beaker, goblet; bottle: flask; helmet: hard hat, headguard
umbrella: parasol, brolly; window: windowpane, casement; bench: pew, park seat; truck: lorry, pickup
sky: heavens; floor: flooring; sidewalk: footpath, footway; lamp: lantern, lighting
large: enormous, massive, immense; small: miniature, petite; tall: towering, lofty
white: whitish, snow white; black: ebony, jet black; red: crimson, scarlet; blue: azure, cobalt
green: emerald, verdant; gray: grey, ashen; brown: brownish, chestnut; yellow: yellowish, lemon yellow
wood: timber, lumber; metal: metalwork, made of steel; dirty: filthy, grimy; wet: damp, soaked
old: elderly, aged; round: circular, spherical; open: opened, ajar; wearing: clad in, donning
holding: gripping, grasping; near: nearby, adjacent to; behind: in back of, at the rear of
on top of: upon, on the top of; under: underneath of, down below; in front of: ahead of, before
eating: consuming; next to: adjoining, right beside; carrying: hauling, toting
watching: viewing, gazing at; riding: astride
"""


def unseen_synonyms(folder, model):
    """For each word, its first synonym that is no label of the graphs, is on no list, stands in no training
    question, and is no neighbour that training swapped in."""
    scenes = mgn.read_scenes(folder / "train_sceneGraphs.json.gz").values()
    labels = {label.value for scene in scenes for item in scene.objects for label in item.all_labels}
    near = Synonyms((), labels, model.network.vectors, model.world, 0).near
    seen = labels | {edge.label for scene in scenes for edge in scene.edges}
    seen = seen.union(*near.values(), *map(model.world.covered, model.world.classes))
    names = ("on_graphs", "ambiguous", "photos", "programs_only", "logical_forms")
    asked = (one for name in names for one in mgn.read_questions(folder / f"train_{name}.json.gz", mgn.OPEN))
    text = " ".join(re.findall(r"\w+", " ".join(one.question for one in asked).lower()))
    swaps = {}
    for entry in re.split(r"[;\n]", CANDIDATES.strip()):
        word, others = entry.strip().split(": ")
        if fresh := [other for other in others.split(", ") if other not in seen and f" {other} " not in text]:
            swaps[word] = fresh[0]
    return swaps
