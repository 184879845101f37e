import errno
import shutil
from pathlib import Path

import pytest

from figureground.engine import delivery
from figureground.engine.job import needed
from figureground.errors import FiguregroundError
from figureground.studies.options import own_study
from figureground.studies.planner import Plan
from figureground.support import files


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch, write_images):
    monkeypatch.chdir(tmp_path)
    names = [f"{s}/{c}/{n}.png" for s in ("train", "test") for c in "abc" for n in range(5)]
    write_images(tmp_path / "photos", *names)
    write_images(tmp_path / "art", "a.png", "b.png")


def jobs(command, **values):
    source = {"templates": "art"} if command == "learn" else {"images": "photos"}
    plan = Plan({"own": {"mine": {"command": command, **source, **values}}})
    return {job.folder: job for job in plan.jobs}


def new(before, after):
    return {job.stage for folder, job in after.items() if folder not in before}


def test_only_what_a_change_affects_reruns(write_images):
    before = jobs("debias")
    shutil.copytree("photos", "moved", copy_function=shutil.copyfile)
    assert new(before, jobs("debias", images="moved")) == set()
    assert new(before, jobs("debias", method="erm")) == {"page"}
    Path("m.csv").write_text("path,context\ntest/a/0.png,snow\n")
    assert new(before, jobs("debias", metadata="m.csv")) == {"preview", "page"}
    write_images(Path("photos"), "test/a/new.png")
    assert new(before, jobs("debias")) == {"ingest", "preview", "evaluate", "page"}
    for number in range(2):  # the second, in case one is a validation image
        Path(f"photos/train/a/{number}.png").write_bytes(b"replaced %d" % number)
    assert "train" in new(before, jobs("debias"))


def test_photos_to_score_on_retrain_nothing_but_a_new_drawing_does(write_images):
    before = jobs("learn")
    write_images(Path("real"), "a/1.png")
    assert new(before, jobs("learn", photos="real")) == {"ingest", "preview", "evaluate", "page"}
    assert new(before, jobs("learn", unknown="real", reject=True)) >= {"page"}
    inside = write_images(Path("art/real"), "a/1.png")
    assert new(before, jobs("learn", photos=inside)) == {"ingest", "preview", "evaluate", "page"}
    shutil.rmtree(inside)
    write_images(Path("art"), "c.png")
    assert "train" in new(before, jobs("learn"))


@pytest.mark.parametrize("method", ["context-swap", "logit-adjustment", "irmcon-ipw", "lff"])
def test_training_waits_for_the_preview_and_reads_only_training_images(method):
    planned = jobs("debias", method=method, reject=True).values()
    fitting = [job for job in planned if job.stage in ("train", "score", "context", "probe")]
    read = needed(job.inputs["data"] for job in fitting).values()
    assert {job.names.get("part", job.stage) for job in read} == {"train", "split"}
    assert {job.after[0].stage for job in fitting} == {"preview"}
    assert {job.stage for job in jobs("debias", preview=True).values()} == {"ingest", "preview"}


def test_own_studies_run_alone_unless_others_are_named():
    own = {"own": {"mine": {"command": "audit", "images": "photos"}}}
    assert not Plan(own).evaluations
    both = Plan(own | {"studies": "mine,digits"})
    assert both.own
    assert {job.names["study"] for job in both.evaluations} == {"digits"}


@pytest.mark.parametrize(
    ("command", "values", "message"),
    [
        ("learn", {"efort": "quick"}, "own.mine.efort: unknown key. Did you mean 'effort'?"),
        ("learn", {"settings": {"update": 5}}, "Did you mean 'updates'?"),
        ("learn", {"templates": "art/a.png"}, "only the class 'a'"),
        ("learn", {"photos": "photos"}, "the class 'c'"),
        ("learn", {"kind": "stroke", "blur": 2}, "blur: it is for signs"),
        ("audit", {"images": "nowhere"}, "nowhere does not exist"),
        ("audit", {"images": "art"}, "'a.png', 'b.png' in no class folder"),
        ("audit", {"output": "art"}, "which figureground did not put there"),
        ("audit", {"output": "art/a.png/x"}, "a.png is a file"),
        ("debias", {"method": "imr"}, "method: unknown bias method 'imr'. Did you mean 'irm'?"),
        ("debias", {"method": "irm"}, "irm needs each image's context, and train/"),
        ("debias", {"method": "gone.py"}, "there is no file"),
        ("debias", {"backbone": "me/mine", "preview": True}, "no folder and no pinned model"),
        ("debias", {"backbone": "resnet81", "preview": True}, "backbone: 'resnet81' is unknown"),
        ("debias", {"backbone": "art"}, "art has no config.json"),
        ("debias", {"backbone": "none", "method": "figure-ground"}, "needs facebook/dinov2-small"),
        ("debias", {"backbone": "dinov2-base", "method": "context-swap"}, "trains on pixels"),
        ("audit", {"backbone": "dinov2-small", "reuse": "art"}, "art is no output of audit"),
        ("audit", {"model": "art/a.png"}, "a.png cannot be checked: it is no ONNX model"),
    ],
)
def test_mistakes_are_named_with_their_fix(command, values, message):
    with pytest.raises(FiguregroundError) as caught:
        jobs(command, **values)
    assert message in str(caught.value)


def test_empty_unknown_and_too_many_classes(write_images, monkeypatch):
    shutil.rmtree("photos/test/b")  # fine
    jobs("debias")
    write_images(Path("photos"), "test/z/1.png")
    with pytest.raises(FiguregroundError, match="Unknown to the training images: the class 'z'"):
        jobs("debias")
    Path("photos/train/z").mkdir()
    with pytest.raises(FiguregroundError, match="no images in the class 'z'"):
        jobs("debias")
    monkeypatch.setattr("figureground.data.images.limits.CLASSES", 2)
    with pytest.raises(FiguregroundError, match="the limit is 2"):
        jobs("debias")


def test_delivery_keeps_the_users_files_and_filled_in_form():
    made = Path("job", delivery.DELIVERED)
    made.mkdir(parents=True)
    names = ("report.html", "to-label.csv", "notes.txt")
    for name in names[:2]:
        (made / name).write_text("ours")
    delivery.deliver([made.parent], Path("out"), "debias")
    for name in names:
        Path("out", name).write_text("theirs")
    delivery.deliver([made.parent], Path("out"), "debias")
    assert [Path("out", name).read_text() for name in names] == ["ours", "theirs", "theirs"]
    Path("out/to-label.csv").write_text("path,label,context\nold.png,a,\n")
    delivery.deliver([made.parent], Path("out"), "debias")
    assert Path("out/to-label.csv").read_text() == "ours"
    with pytest.raises(FiguregroundError, match="holds the results of debias"):
        delivery.check(Path("out"), "audit")


def test_an_edited_model_card_is_kept_and_a_new_models_goes_beside_it():
    made, out = Path("job", delivery.DELIVERED), Path("out")
    made.mkdir(parents=True)

    def cards_after(text):
        (made / "model-card.md").write_text(text)
        delivery.deliver([made.parent], out, "learn")
        assert not delivery.outdated(made.parent, out)
        return [path.read_text() for path in sorted(out.glob("*.md"), key=lambda path: path.stem)]

    assert cards_after("first") == ["first"]
    assert cards_after("second") == ["second"]
    (out / "model-card.md").write_text("mine")
    assert cards_after("second") == ["mine"]
    assert cards_after("third") == ["mine", "third"]
    assert cards_after("second") == ["mine", "second"]
    (out / "model-card-2.md").write_text("mine too")
    assert cards_after("fourth") == ["mine", "mine too", "fourth"]
    (out / "model-card.md").unlink()
    assert cards_after("fourth")[0] == "fourth"


def test_a_full_disk_delivers_no_file_rather_than_some(monkeypatch):
    made, names = Path("job", delivery.DELIVERED), ("model.json", "model.safetensors")
    made.mkdir(parents=True)

    def deliver(text):
        for name in names:
            (made / name).write_text(text)
        delivery.deliver([made.parent], Path("out"), "learn")

    def copy(source, target, copy=shutil.copyfileobj):
        if source.name.endswith("safetensors"):
            raise OSError(errno.ENOSPC, "No space left on device")
        copy(source, target)

    deliver("old")
    monkeypatch.setattr(shutil, "copyfileobj", copy)
    with pytest.raises(FiguregroundError, match="There is no room"):
        deliver("new")
    assert {p.name: p.read_text() for p in Path("out").glob("*model*")} == dict.fromkeys(
        names, "old"
    )


@pytest.mark.parametrize("backbone", ["none", "dinov2-small"])
def test_debias_trains_as_a_study_of_the_same_images(backbone):
    def trainings(overrides=None, **values):
        own = {"images": "photos", "backbone": backbone, **values}
        plan = Plan({"own": {"mine": own}, "overrides": overrides})
        found = (job.settings for job in plan.jobs if job.stage == "train")
        data = {job.folder for job in plan.jobs if job.stage in ("probe", "fallback", "removal")}
        return {each["method"]: each["options"] for each in found}, data

    shipped = trainings(command="debias", repeats=1)
    assert len(shipped[0]) == 2
    removing = {"mine": {"experiments": {"figure-ground": {"remove_cues": True}}}}
    overrides = None if backbone == "none" else removing
    assert trainings(overrides, seeds=[0], skip_broken=True) == shipped


@pytest.mark.parametrize(
    ("given", "classes"),
    [
        ("AB1", "A B 1"),
        ("A, B, 10", "A B 10"),
        ("A,B,10", "A B 10"),
        (".,!?", ". , ! ?"),
        ("30,100", "30 100"),
        ("ABC 123", "A B C 1 2 3"),
        ("01234 56789", "0 1 2 3 4 5 6 7 8 9"),
        ("AB .,!", "A B . , !"),
        ("A B 10", "A B 10"),
        ("A,B, 10", "A B 10"),
        ("30 50 100", "30 50 100"),
    ],
)
def test_characters_can_be_listed_in_several_ways(given, classes):
    study = own_study({"command": "learn", "templates": "a.ttf", "characters": given}, "")
    assert study.characters == tuple(classes.split())


@pytest.mark.parametrize(("given", "words"), [("STOP GO", "STOP,GO"), ("10 25", "10,25")])
def test_characters_that_may_be_words_are_refused(given, words):
    with pytest.raises(FiguregroundError, match=f"Write '{words}' for the first"):
        own_study({"command": "learn", "templates": "a.ttf", "characters": given}, "")


def test_an_added_class_starts_from_the_finished_training(write_images):
    def train(**values):
        return next(job for job in jobs("learn", **values).values() if job.stage == "train")

    first = train()
    for job in (first, first.inputs["data"]):
        files.write_document(
            Path("results", job.folder, "record.json"), "record", {"job": job.spec()}
        )
    write_images(Path("art"), "c.png")
    added, fresh = train(), train(fresh=True)
    assert added.inputs["earlier"].folder == first.folder
    assert added.settings["options"]["updates"] < fresh.settings["options"]["updates"] / 4
    assert "earlier" not in fresh.inputs | train(rotation=20).inputs
    shutil.copy("art/c.png", "art/a.png")
    assert "earlier" not in train().inputs
