"""The published steps as one would first write them: torchvision, an image at a time."""

import torch
import torch.nn.functional as F
from PIL import ImageOps
from torch import nn
from torchvision.transforms import v2

from figureground.model import networks


def network(name, shape, outputs, device):
    built = networks.build(name, shape, outputs)
    if name == "digit-net":
        built[6], built[7] = built[7], built[6]  # ReLU first, as published
    return built.to(device, memory_format=torch.contiguous_format)


def descend(optimiser, loss):
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()


def gce(logits, labels):
    losses = F.cross_entropy(logits, labels, reduction="none")
    return (0.7 * (-0.7 * losses.detach()).exp() * losses).mean()


def context_agnostic(settings, data):
    device, ranges, signs = data.images.device, settings.augmentation, data.images.shape[1] == 4
    templates = [v2.functional.to_pil_image(image) for image in data.images.cpu()]
    shape = (3 if signs else 1, *data.images.shape[2:])
    model = network(settings.network, shape, len(templates), device)
    optimiser = torch.optim.Adam(model.parameters(), 1e-4, weight_decay=1e-4)
    pose = v2.Compose(
        [
            v2.RandomAffine(ranges.rotation, [ranges.shift] * 2, ranges.scale, ranges.shear),
            v2.RandomPerspective(ranges.perspective, p=1),
            v2.GaussianBlur(ranges.blur),
            v2.PILToTensor(),
        ]
    )
    jitter, slots = v2.ColorJitter(0.8, 0.8, 0.8, 0.05), torch.rand(len(templates), *shape)

    def observe(template, context):
        posed = pose(template) / 255
        return context.lerp(jitter(posed[:3]), posed[3]) if signs else (2 * posed + context) / 3

    def equalise(image):
        picture = ImageOps.autocontrast(v2.functional.to_pil_image(image), 1)
        return v2.functional.pil_to_tensor(ImageOps.equalize(picture)) / 255

    def step():
        loss = 0
        for _ in range(settings.rounds):
            contexts = slots[torch.randperm(len(slots))]
            images = torch.stack(list(map(observe, templates, contexts))).to(device)
            for _ in range(settings.pgd_steps):
                F.cross_entropy(model.eval()(images.requires_grad_()), data.labels).backward()
                images = (images + settings.pgd_step_size * images.grad.sign()).clamp(0, 1).detach()
            slots.copy_(images)
            images = torch.stack(list(map(equalise, slots))).to(device) if signs else images
            loss += F.cross_entropy(model.train(not settings.frozen_norm)(images), data.labels)
        descend(optimiser, loss)

    return step


def sampling_scores(settings, data):
    images = data.images / 255
    model = network("mlp", images.shape[1:], 10, images.device)
    optimiser = torch.optim.Adam(model.parameters())
    return lambda: descend(optimiser, gce(model(images), data.labels))


def context_encoder(settings, data):
    device, size = data.images.device, settings.rare + settings.common
    model = network("mlp", data.images.shape[1:], settings.dimensions, device)
    optimiser = torch.optim.Adam(model.parameters())
    view = v2.Compose([v2.RandomResizedCrop(28, (0.3, 1)), v2.RandomHorizontalFlip()])
    environments = [data.images[data.labels == label][:size].cpu() for label in range(10)]
    itself = torch.eye(2 * size, dtype=torch.bool, device=device)
    partner = itself.roll(size, 1)

    def step():
        loss = 0
        for images in environments:
            codes = model(torch.stack([view(image) for image in [*images] * 2]).to(device) / 255)
            alike = codes @ codes.T / settings.temperature
            rest = alike[~itself & ~partner].view(2 * size, -1)
            dummy = torch.ones(2 * size - 1, device=device, requires_grad=True)
            logits = torch.cat([alike[partner][:, None], rest], 1) * dummy
            info_nce = -logits.log_softmax(1)[:, 0].mean()
            loss += (
                info_nce + torch.autograd.grad(info_nce, dummy, create_graph=True)[0].abs().mean()
            )
        descend(optimiser, loss / len(environments))

    return step


def irmcon_ipw(settings, data):
    device, samples = data.images.device, list(data.images.cpu())
    model = network("mlp", data.images.shape[1:], 10, device)
    head = nn.Sequential(nn.Linear(12, 96), nn.LeakyReLU(0.1), nn.Linear(96, 10)).to(device)
    optimiser = torch.optim.Adam([*model.parameters(), *head.parameters()])
    to_float = v2.ToDtype(torch.float32, scale=True)

    def step():
        rows = torch.randint(len(samples), (settings.batch_size,)).tolist()
        images = torch.stack([to_float(samples[row]) for row in rows]).to(device)
        labels, guesses = data.labels[rows], head(data.embeddings[rows])
        biased, main = (
            F.cross_entropy(z, labels, reduction="none") for z in (guesses, model(images))
        )
        weights = (biased / (biased + main + 1e-8)).detach() + settings.lambda_w
        descend(optimiser, gce(guesses, labels) + (weights * main).mean())

    return step
