"""Score a reasoner on the seven CLOSURE structures, with nothing to download."""

import mgn

result = mgn.run_closure([mgn.load("clevr")])
print(result.caption)
for name, figure in {**result.tests, "mean": result.mean}.items():
    print(f"{name:<16}{figure.value:.1%}")
