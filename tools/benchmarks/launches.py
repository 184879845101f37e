"""Whether launching kernels bounds a published update, and what a CUDA graph would gain."""

import torch
from torch.profiler import ProfilerActivity, profile

from figureground.methods.drawings._refinement import for_refinement, refine


def count(step, seconds, device):
    """The operators of one step, and on a GPU its kernels and the share of `seconds` they take."""
    is_gpu = device.type == "cuda"
    activities = [ProfilerActivity.CPU, ProfilerActivity.CUDA] if is_gpu else [ProfilerActivity.CPU]
    with profile(activities=activities) as trace:
        step()
        if is_gpu:
            torch.cuda.synchronize()
    events = trace.events()
    found = {"operators": sum(event.name.startswith("aten::") for event in events)}
    if is_gpu:
        kernels = [each for each in events if each.device_type == torch.autograd.DeviceType.CUDA]
        busy = sum(kernel.time_range.elapsed_us() for kernel in kernels) / 1e6
        found |= {"kernels": len(kernels), "% busy": 100 * busy / seconds}
    return found


def try_graph(method, seconds):
    """Time one round of refinement as it runs now, and replayed from a CUDA graph.

    This is a trial. The product gets a graph only once this has shown a gain and no difference.
    """
    settings, labels = method.settings, method.data.labels
    images, network = torch.rand_like(method.slots), for_refinement(method.classifier.network)

    def round_():
        return refine(network, images, labels, settings.pgd_steps, settings.pgd_step_size)

    try:
        with torch.cuda.stream(torch.cuda.Stream()):  # a capture needs a warm-up on a side stream
            torch.cuda.synchronize()
            expected = round_()
        torch.cuda.synchronize()
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            replayed = round_()
    except RuntimeError as error:
        print(f"A round of refinement cannot be captured: {error}", flush=True)
        return {}
    eager, graphed = (seconds(each, 10, images.device) for each in (round_, graph.replay))
    difference = (replayed - expected).abs().mean().item()
    return {"round seconds": eager, "graphed seconds": graphed, "graph's difference": difference}
