"""Run programs on a scene that no schema describes, with a detector's probabilities."""

from dataclasses import replace

import mgn

scene = mgn.Scene(
    objects=(
        mgn.SceneObject({"color": "red"}, labels=["bus", "double decker"]),
        mgn.SceneObject({"color": "white"}, labels={"car": 0.8, "van": 0.2}),
        mgn.SceneObject({"color": "gray"}, labels=["road"]),
    ),
    edges=((0, "on", 2), (1, "on", 2, 0.9), (1, "in front of", 0, 0.3)),
)
world = replace(mgn.OPEN, classes={"vehicle": ("car", "bus", "van")})

on_the_road = mgn.execute("count(filter[vehicle](relate[on](unique(filter[road](scene)))))", scene, world)
ahead = mgn.execute("query_color(unique(relate[in front of](unique(filter[bus](scene)))))", scene, world)
print(on_the_road, ahead, sep="\n\n")
