"""Add a function of your own to CLEVR's, and run it alone and in a batch."""

import mgn

DENSITY = {"metal": 7.8, "rubber": 1.1}
VOLUME = {"large": 8, "small": 1}


@mgn.function(inputs=("set",), output="object")
def heaviest(scene, objects):
    def mass(index):
        attributes = scene.objects[index].attributes
        return DENSITY[attributes["material"]] * VOLUME[attributes["size"]]

    return max(objects, key=mass, default=None)  # None makes the program fail, as `unique` can


world = mgn.CLEVR.with_functions(heaviest)
scenes = list(mgn.make_scenes(100).values())
program = "query_material(heaviest(filter_shape[cube](scene)))"

print(mgn.execute(program, scenes[0], world))
answers = mgn.pack([program] * len(scenes), scenes, world).run().answers
print(f"The heaviest cube is of metal in {answers.count('metal')} of {len(scenes)} scenes.")
