import pytest
import torch


@pytest.mark.parametrize("name", ["sign", "sign-detector", "stroke"])
def test_old_classes_keep_their_answers_and_a_new_one_gets_more_images(
    make_method, signs, printed, name
):
    store = printed if name == "stroke" else signs
    earlier = make_method(name, seed=1, templates=store.only(store.classes[1:])).classifier.eval()
    method, images = make_method(name, templates=store), torch.rand(2, *earlier.shape)
    method.start_from(earlier)
    found = method.classifier.eval()(images)[:, 1:].softmax(1)
    torch.testing.assert_close(found, earlier(images).softmax(1), atol=1e-4, rtol=0)
    share = method.chances[0] / method.chances.sum()
    assert share == pytest.approx(0.15 if name == "stroke" else 0.25)
