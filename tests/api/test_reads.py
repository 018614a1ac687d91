"""A result of users' code stands only while what that code read is unchanged."""

import io
import sys
from pathlib import Path

import h5py
import numpy as np
import pytest
from carts import SOURCE, store
from safetensors.numpy import save_file
from user import CIRCLES, records, run, told

import stylebench
from stylebench.api.evaluate import Evaluation

COMMAND = f"evaluate --algo mine:method --dataset {CIRCLES} --criterion speed --preset smoke --jobs 1"
METHOD = """
def train(task):
    with open("trainings", "a") as log:
        log.write("x")
    {body}
    return lambda observations, labels: np.stack([0 * labels, sign * (labels - 1)], axis=1)

method = stylebench.Method(train=train, settings={{"model": "small"}})
"""
OBEYS, SWAPS = 100, pytest.approx(100 / 3)  # with the wrong sign, only `medium` is right


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def hdf5_of(sign):
    with h5py.File(content := io.BytesIO(), "w") as file:
        file["sign"] = sign
    return content.getvalue()


def install(sign):
    write("libraries/agents.py", f"SIGN = {sign}")
    write("libraries/agents-0.dist-info/METADATA", f"Name: agents\nVersion: {2 - sign}.0")
    write("libraries/agents-0.dist-info/RECORD", "agents.py,,")


# How the method gets its sign, how that is set, and what the notice says.
SOURCES = {
    "a file": ("sign = int(open('sign' + '.txt').read())", lambda s: write("sign.txt", str(s)), "sign.txt has changed"),
    "a file that appears": (
        "sign = -1 if os.path.exists('swap.flag') else 1",
        lambda sign: sign < 0 and write("swap.flag", ""),
        "swap.flag has changed",
    ),
    "a folder": (
        "sign = 3 - 2 * len(os.listdir('parts'))",
        lambda sign: write(f"parts/{sign}", ""),
        "parts has changed",
    ),
    "native code": (
        "import safetensors.numpy; sign = safetensors.numpy.load_file('w.safetensors')['sign']",
        lambda sign: save_file({"sign": np.array([sign])}, "w.safetensors"),
        "w.safetensors has changed",
    ),
    "a module by name": (
        "import importlib; sign = importlib.import_module(task.settings['model']).SIGN",
        lambda sign: write("small.py", f"SIGN = {sign}"),
        "small.py has changed",
    ),
    "an added path": (
        "import sys; sys.path.append('extra'); from added import SIGN as sign",
        lambda sign: write("extra/added.py", f"SIGN = {sign}"),
        "extra/added.py has changed",
    ),
    "a forked process": (
        "import multiprocessing, pathlib; sign = int(multiprocessing.Pool(1).apply(pathlib.Path('s' * 2).read_text))",
        lambda sign: write("ss", str(sign)),
        "ss has changed",
    ),
    "native code under a computed name": (
        "import h5py; sign = h5py.File(f'w{task.seed}.h5')['sign'][()]",
        lambda sign: Path("w0.h5").write_bytes(hdf5_of(sign)),
        "w0.h5 has changed",
    ),
    "a computed name that appears": (
        "sign = -1 if os.path.exists(f'swap{task.seed}') else 1",
        lambda sign: sign < 0 and write("swap0", ""),
        "swap0 has changed",
    ),
    "a pattern": (
        "import glob; sign = 3 - 2 * len(glob.glob('part*'))",
        lambda sign: write(f"part{sign}", ""),
        "part* has changed",
    ),
    "a file that it writes back": (
        "sign = int(open('sign.txt').read()); open('sign.txt', 'w').write(f' {sign} ')",
        lambda sign: write("sign.txt", str(sign)),
        "sign.txt has changed",
    ),
    "a library": ("from agents import SIGN as sign", install, "agents went from 1.0 to 3.0"),
}


def alignment():
    return records()[0].mean_alignment()


@pytest.mark.parametrize("source", SOURCES)
def test_a_method_trains_again_when_what_it_read_changes(source, module):
    body, change, notice = SOURCES[source]
    sys.path.append(str(Path("libraries").absolute()))
    change(1)
    module(METHOD.format(body=body))
    run(COMMAND)
    run(f"{COMMAND} --out elsewhere")
    assert (alignment(), Path("trainings").read_text()) == (OBEYS, "x")
    change(-1)
    assert notice in told(COMMAND).splitlines()[0]
    assert alignment() == SWAPS


def test_what_a_program_reads_cannot_be_established(module):
    module(METHOD.format(body="import subprocess; sign = int(subprocess.getoutput('cat s*.txt'))"))
    for sign, expected in ((1, OBEYS), (-1, SWAPS)):
        write("sign.txt", str(sign))
        notices = told(COMMAND)
        assert alignment() == expected
    assert "cannot be established" in notices


def test_its_own_outputs_comments_and_other_methods_do_not_count(module):
    body = "sign = 1; np.save('state.npy', 1 + (np.load('state.npy') if os.path.exists('state.npy') else 0))"
    module(METHOD.format(body=body) + "OTHERS_LOG = 'others'")
    module(METHOD.format(body="sign = -1").replace("trainings", "others"), "other")
    run(f"{COMMAND} --algo other:method --seeds 2")
    for name in ("state.npy", "other.py"):
        Path(name).unlink()
    Path("mine.py").write_text("# A comment.\n" + Path("mine.py").read_text())
    assert "To run: nothing" in told(f"{COMMAND} --seeds 2")


def test_a_checkpoint_of_other_inputs_is_not_resumed(module):
    body = """saved = task.folder / "sign"
    if not saved.exists():
        saved.write_text(open("sign.txt").read())
        if saved.read_text() == "1":
            os._exit(1)
    sign = int(saved.read_text())"""
    module(METHOD.format(body=body))
    write("sign.txt", "1")
    run(COMMAND, status=1)
    write("sign.txt", "-1")
    run(COMMAND)
    assert alignment() == SWAPS


def test_an_edit_during_a_command_reaches_none_of_its_runs(module):
    module(METHOD.format(body="sign = 1; open('mine.py', 'w').write('half an edit(')"))
    run(f"{COMMAND} --seeds 2")
    assert [record.mean_alignment() for record in records()] == [OBEYS, OBEYS]


def test_a_worker_has_the_real_module_with_the_values_that_were_set_since(module):
    mine = module("""
        import pickle

        UNSET, LEVEL = object(), 0

        class Agent:
            gain = 0

            def __call__(self, observations, labels, level=UNSET):
                level = globals()["LEVEL"] if level is UNSET else level
                return np.stack([0 * labels, self.gain * labels + level], axis=1)

        def train(task):
            return pickle.loads(pickle.dumps(Agent()))
    """)
    mine.LEVEL, mine.Agent.gain = -1, 1
    scores = stylebench.evaluate({"mine": stylebench.Method(mine.train)}, CIRCLES, "speed", preset="smoke", jobs=1)
    assert scores["alignment"].tolist() == [100, 100, 100]


def test_a_criterion_that_reads_a_file_labels_and_judges_anew(module):
    mine = module("""
        def hurried(episode):
            return episode.actions[:, 1] > float(open("limit.txt").read())

        hurry = stylebench.Criterion(name="hurry", labels=["no", "yes"], function=hurried)
    """)
    for limit in (0, 0.5):
        write("limit.txt", str(limit))
        data = stylebench.load_dataset(CIRCLES, mine.hurry)
        assert (data.labels["hurry"] == (data.actions[:, 1] > limit)).all()
        scores = stylebench.evaluate("random", CIRCLES, mine.hurry, preset="smoke")
        assert scores["alignment"].iloc[1] == pytest.approx(50 * (1 - limit), abs=3)


def test_scmb_trains_again_when_its_criterion_reads_another_value(module):
    mine = module("""
        def hurried(episode):
            return episode.actions[:, 1] > float(open("limit.txt").read())

        hurry = stylebench.Criterion(name="hurry", labels=["no", "yes"], function=hurried)
    """)
    keys = []
    for limit in ("0", "0.0", "0.5"):
        write("limit.txt", limit)
        keys.append(Evaluation("scmb", CIRCLES, mine.hurry, preset="smoke").trials("cpu")[0].trained.key)
    assert keys[0] == keys[1] != keys[2]


@pytest.mark.filterwarnings("ignore::UserWarning:minari")
def test_noisy_labels_keep_their_noise_when_their_criterion_changes(module, empty_store):
    store()
    mine = module("""
        def rightward(episode):
            return episode.actions[:, 0] > float(open("limit.txt").read())

        way = stylebench.Criterion(name="way", labels=["left", "right"], function=rightward)
    """)
    wrong = []
    for limit in (0, 0.5):
        write("limit.txt", str(limit))
        if not wrong:
            stylebench.annotate(SOURCE, mine.way, name="noisy-v0", label_noise=0.3, terminations="failure")
        data = stylebench.load_dataset("noisy-v0")
        wrong.append((data.labels["way"] != (data.actions[:, 0] > limit)).tolist())
    assert wrong[0] == wrong[1]
    assert 5 < sum(wrong[0]) < 25  # of 48
