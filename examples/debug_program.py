"""Find out why a program fails, fix it, and run it on many scenes."""

import mgn

scenes = list(mgn.make_scenes(200).values())

vague = "query_color(unique(filter_shape[cube](scene)))"
precise = "query_color(unique(filter_size[large](filter_shape[cube](scene))))"

# One compiled loop runs a program on every scene.
before = mgn.pack([vague] * len(scenes), scenes).run()
after = mgn.pack([precise] * len(scenes), scenes).run()
print(f"{before.failed.sum()} of {len(scenes)} scenes have no single cube")

# The interpreter shows why, on the first scene where the added filter helps.
scene = scenes[(before.failed & ~after.failed).argmax()]
print(scene.listing(), end="\n\n")
print(mgn.compare(mgn.execute(vague, scene), mgn.execute(precise, scene), ("vague", "precise")))
