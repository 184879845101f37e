import pandas as pd
import pytest

from figureground.evaluation.scores import score
from figureground.model import networks
from figureground.report import card as cards
from figureground.report.card import card

TRICKY = "<img src=x>|[a](b)"
PLAIN = {"network": "mlp", "classes": ["cat", TRICKY], "threshold": None}
UNSCORED = {"finding": f"It has learned {TRICKY}.", "warnings": [], "scores": None}


def test_it_gives_the_classes_and_the_evidence_as_text():
    answers = {"label": ["cat", "cat", "cat", TRICKY], "prediction": "cat", "confidence": 0.75}
    report = UNSCORED | {"scores": score(pd.DataFrame(answers)), "method": "erm", "verdict": "yes"}
    text = card(PLAIN, report | {"warnings": ["Skipped /home/me/a.png"]})
    escaped = r"\<img src=x\>\|\[a\](b)"
    assert f"- cat\n- {escaped}\n" in text
    assert f"It has learned {escaped}." in text
    assert "| Accuracy (95% interval) | 75.0% (30.1 to 95.4) |" in text
    assert f"| Lowest recall | {escaped}: 0.0% |" in text
    assert "may have a shortcut" in text
    assert "1 warning(s)" in text
    assert "/home/me" not in text


def test_a_model_without_real_scores_says_so():
    assert "has not been scored on real photos" in card(PLAIN, UNSCORED)


@pytest.mark.parametrize(
    ("described", "said"),
    [
        ({}, "holds no pretrained weights"),
        ({"backbone": {"source": "facebook/dinov2-small@ed25"}}, "licence is [Apache-2.0]"),
        ({"network": "timm/resnet18.a1_in1k"}, "ImageNet-1k"),
        ({"network": "frozen/timm/convnext"}, "timm/convnext. figureground does not know"),
        ({"backbone": {"source": "someone/dinov2-small@ed25"}}, "does not know their licence"),
        ({"backbone": {"source": None}}, "local folder. figureground does not know"),
    ],
)
def test_the_licence_of_the_weights_inside(described, said):
    text = card(PLAIN | described, UNSCORED)
    assert said in text
    assert "CC BY" not in text


def test_a_detector_credits_its_backgrounds():
    assert hasattr(networks.build(cards.DETECTOR, (3, 64, 64), 3), "proposer")
    assert "CC BY 2.0" in card(PLAIN | {"network": cards.DETECTOR}, UNSCORED)
