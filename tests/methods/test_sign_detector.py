import torch
from torchvision import ops

from figureground.methods.drawings.sign_detector import proposal_losses
from figureground.model.networks import proposer


def test_maps_that_name_the_true_box_have_no_loss():
    truth, maps = torch.tensor([[[10.0, 8, 30, 32]]]), torch.zeros(1, 5, 5, 5)
    maps[..., 0] = -20
    maps[0, 2, 2, 0] = 20
    maps[..., 1:3] = (20 - proposer.centres(maps)) / proposer.STRIDE
    maps[..., 3:] = (torch.tensor([20, 24]) / proposer.USUAL_SIZE).log()
    assert ops.box_iou(proposer.boxes(maps)[0, 2], truth[0]).min() > 0.999
    assert max(proposal_losses(maps, truth)) < 1e-5
    maps[0, 0, 4, 0] = 20
    assert proposal_losses(maps, truth)[0] > 10


def test_the_proposer_learns_from_the_loss(make_method):
    method = make_method("sign-detector")
    method.loss(0)[0].backward()
    assert method.network.proposer.head.weight.grad.any(1).all()


def test_the_reader_is_shown_the_proposers_mistakes_as_no_class(make_method, monkeypatch):
    method, seen = make_method("sign-detector", mined=3, found=0), []
    cross_entropy = torch.nn.functional.cross_entropy

    def record(logits, labels, **options):
        seen.append(labels)
        return cross_entropy(logits, labels, **options)

    monkeypatch.setattr("torch.nn.functional.cross_entropy", record)
    method.loss(0)
    assert seen[0][len(method.close) :].tolist() == [4, 4, 4]
