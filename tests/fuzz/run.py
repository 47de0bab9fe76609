"""Fuzz the parsers with atheris (``pip install atheris``), for so many CPU seconds each:

    python -m tests.fuzz.run program_text questions networks --seconds 600

A target is a module here with ``FORMS``, a dictionary of ``WORDS``, ``seeds(scratch)``, which gives pairs of
a form and sound content, and ``check(form, content, scratch)``, which tells whether the content was
accepted, and raises at a fault. The fuzzer's input is one byte for the form, and then the content.

Each distinct fault is saved with its traceback, and the run goes on. The next run starts from the corpus of
the last, and from its faults. The exit status is 1 if there were any.
"""

import hashlib
import importlib
import json
import multiprocessing
import os
import random
import re
import signal
import tempfile
import traceback
from pathlib import Path

import click

from tests.fuzz.mutation import mutate

TARGETS = [
    "program_text",
    "questions",
    "h5_files",
    "graphs",
    "model_folders",
    "networks",
    "scene_files",
    "other_files",
]
PACKAGES = ["mgn", "parsers", "executor", "programs"]
ROOT = Path(__file__).parents[2]
HANG = 10  # CPU seconds on one input
MAX_DEATHS = 10
LIMITS = ["-max_len=32768", "-len_control=0", "-mutate_depth=2", "-rss_limit_mb=3000", "-timeout=120"]


class Hang(BaseException):
    """No `except Exception` of a library's swallows it."""


@click.command(help=__doc__)
@click.argument("targets", nargs=-1, required=True, type=click.Choice(TARGETS))
@click.option("--seconds", default=600, help="Of CPU time for each target, start-up aside.")
@click.option("--seed", default=1)
@click.option("--folder", type=Path, default=ROOT / "runs/fuzz", help="For corpora, faults and logs.")
@click.option("--out", type=Path, default=ROOT / "benchmarks/fuzzing.json")
@click.option("--hardware", help="As the results are to name it.")
def main(targets, seconds, seed, folder, out, hardware):
    found = False
    for name in targets:
        row = {"command": f"python -m tests.fuzz.run {name} --seconds {seconds} --seed {seed}"}
        row |= {"hardware": hardware, **supervise(name, seconds, seed, folder / name)}
        rows = json.loads(out.read_text()) if out.exists() else {}
        out.write_text(json.dumps(rows | {name: row}, indent=2) + "\n")
        click.echo(f"{name}: {json.dumps(row)}")
        found |= bool(row["findings"])
    raise SystemExit(found)


def supervise(name, seconds, seed, folder):
    """Fuzz in another process, which is started again if a crash in native code ends it."""
    corpus, faults, log = folder / "corpus", folder / "faults", folder / "log.txt"
    for part in (corpus, faults):
        part.mkdir(parents=True, exist_ok=True)
    for old in list(faults.iterdir()):
        old.replace(corpus / old.name) if old.suffix == ".input" else old.unlink()
    log.write_text("")
    spent, executions, accepted = counts = [multiprocessing.RawValue(kind) for kind in "dqq"]
    for death in range(MAX_DEATHS):
        with tempfile.TemporaryDirectory() as scratch:
            arguments = name, seconds, seed + death, folder, Path(scratch), *counts
            process = multiprocessing.get_context("fork").Process(target=fuzz, args=arguments)
            process.start()
            process.join()
        if process.exitcode == 0:
            break
        if not executions.value:
            raise click.ClickException(f"the fuzzer did not start; see {log}")
        (faults / f"death-{death}.txt").write_text(f"the process ended with status {process.exitcode}\n")
    edges, features = re.findall(r"cov: (\d+) ft: (\d+)", log.read_text(errors="replace"))[-1]
    return {
        "cpu_seconds": round(spent.value),
        "executions": executions.value,
        "accepted": accepted.value,
        "edges_covered": int(edges),
        "features": int(features),
        "corpus": len(list(corpus.iterdir())),
        "findings": sorted(note.read_text().splitlines()[0] for note in faults.glob("*.txt")),
    }


def fuzz(name, seconds, seed, folder, scratch, spent, executions, accepted):
    os.dup2(os.open(folder / "log.txt", os.O_WRONLY | os.O_APPEND), 2)
    os.environ.update(OMP_NUM_THREADS="1", HF_HUB_OFFLINE="1")
    import atheris

    # The hook stays on, for modules that are imported late.
    with atheris.instrument_imports(include=PACKAGES, exclude=compiled_modules()):
        target = importlib.import_module(f"tests.fuzz.{name}")
        seeds = []
        for number, (form, content) in enumerate(target.seeds(scratch)):
            assert target.check(form, content, scratch), f"seed {number} is refused"
            seeds.append(bytes([target.FORMS.index(form)]) + content)
            (folder / "corpus" / f"seed-{number}").write_bytes(seeds[-1])
        escaped = ("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in target.WORDS)
        (scratch / "words").write_text("".join(f'"{word}"\n' for word in escaped if word))
        started = cpu_time() - spent.value

        def test(data):
            spent.value = cpu_time() - started
            if spent.value >= seconds:
                os._exit(0)  # libFuzzer itself can only stop by the wall clock
            executions.value += 1
            form = target.FORMS[data[0] % len(target.FORMS) if data else 0]
            signal.setitimer(signal.ITIMER_PROF, HANG)
            try:
                accepted.value += target.check(form, data[1:], scratch)
            except (Exception, Hang) as error:  # noqa: BLE001 - any other exception is the finding
                save(error, data, folder / "faults")
            finally:
                signal.setitimer(signal.ITIMER_PROF, 0)

        def mutator(data, longest, seed):
            rng = random.Random(seed)
            if not data or rng.random() < 0.3:
                data = rng.choice(seeds)  # most of the corpus is refused early, whatever else is changed
            if rng.random() < 0.25:
                return atheris.Mutate(data, longest)
            return (data[:1] + mutate(data[1:], rng, target.WORDS))[:longest]

        signal.signal(signal.SIGPROF, hang)
        options = [f"-seed={seed}", f"-dict={scratch}/words", f"-artifact_prefix={folder}/faults/", *LIMITS]
        atheris.Setup([name, str(folder / "corpus"), *options], test, custom_mutator=mutator)
        atheris.Fuzz()


def compiled_modules():
    """List the modules with functions for numba, which cannot compile instrumented code."""
    decorator = re.compile(rb"^@(compiled|kernel|register_jitable)\b", re.MULTILINE)
    sources = [path for package in PACKAGES for path in (ROOT / package).rglob("*.py")]
    compiled = [path.relative_to(ROOT) for path in sources if decorator.search(path.read_bytes())]
    return [".".join(path.with_suffix("").parts) for path in compiled]


def cpu_time():
    """With that of the processes which a reader started."""
    return sum(os.times()[:4])


def hang(number, frame):
    raise Hang(f"more than {HANG} seconds")


def save(error, data, faults):
    """Faults are alike if they are of one type, and come from the same line of ours."""
    cause = error.__context__ if isinstance(error, AssertionError) and error.__context__ else error
    frames = traceback.extract_tb(cause.__traceback__)
    paths = [(Path(os.path.relpath(frame.filename, ROOT)), frame.lineno) for frame in frames]
    path, line = [(path, line) for path, line in paths if path.parts[0] in (*PACKAGES, "tests")][-1]
    title = f"{type(error).__name__} at {path}:{line}"
    note = faults / f"{hashlib.sha256(title.encode()).hexdigest()[:12]}.txt"
    if not note.exists():
        note.write_text("".join([title, "\n", *traceback.format_exception(error)]), errors="backslashreplace")
        note.with_suffix(".input").write_bytes(data)


if __name__ == "__main__":
    main()
