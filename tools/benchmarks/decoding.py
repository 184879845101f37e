"""Measures the CPU time and memory of predicting large images. Run by hand, on Linux or macOS.

python tools/benchmarks/decoding.py SCRATCH [CASE ...]
"""

import resource
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import numpy as np
import tifffile
from PIL import Image

PHONE, LARGEST = (4000, 3000), (10_000, 8000)
#: Each file's size, mode and options.
CASES = {
    "12mp.jpg": (PHONE, "RGB", {"quality": 92}),
    "80mp.jpg": (LARGEST, "RGB", {"quality": 92}),
    "80mp-progressive.jpg": (LARGEST, "RGB", {"quality": 92, "progressive": True}),
    "80mp.png": (LARGEST, "RGBA", {"compress_level": 0}),
    "80mp.webp": (LARGEST, "RGB", {"method": 0}),
    "80mp.avif": (LARGEST, "RGB", {"speed": 10, "quality": 30}),
    "80mp.tif": (LARGEST, "RGB", {}),
    "80mp-16-bit.tif": (LARGEST, "RGB", {}),
}
#: Small networks, so that the time is mostly that of the file.
MODELS = {
    "sign": ("sign-reader", (3, 64, 64)),
    "stroke": ("digit-net", (1, 28, 28), "centre-ink"),
    "photo": ("tiny-cnn", (3, 224, 224)),
}


def write(path):
    """Smooth shapes under sensor noise, which compress about as a photograph does."""
    (width, height), mode, options = CASES[path.name]
    rng = np.random.default_rng(0)
    shapes = Image.fromarray(rng.integers(0, 240, (150, 200, 3), "u1"))
    pixels = np.array(shapes.resize((width, height), Image.Resampling.BILINEAR))
    pixels += rng.integers(0, 12, (height, width, 1), "u1")
    if "16-bit" in path.name:
        tifffile.imwrite(path, pixels.astype("u2") * 257)
    else:
        Image.fromarray(pixels).convert(mode).save(path, **options)


def measure(path, kind):
    """In a process of its own, whose peak includes torch and the model."""
    import torch

    import figureground
    from figureground.data.images.pictures import enough_for, open_photo

    torch.set_num_threads(1)
    network, shape, *framing = MODELS[kind]
    figureground.Classifier(network, shape, ["a", "b"], *framing).save(path.parent / kind)
    model, reading, whole = figureground.Classifier.load(path.parent / kind), [], []
    for _ in range(7 if path.name.startswith("12") else 1):
        start = time.process_time()
        model.prepare(open_photo(path, enough_for(model.side, *model.crop)))
        reading.append((middle := time.process_time()) - start)
        figureground.predict(model, [path])
        whole.append(time.process_time() - middle)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak * (1 if sys.platform == "darwin" else 1024) / 1e6
    print(f"read {median(reading):.3f} s, predict {median(whole):.3f} s, peak {megabytes:.0f} MB")


if __name__ == "__main__":
    if sys.argv[1] == "--write":
        write(Path(sys.argv[2]))
    elif sys.argv[1] == "--measure":
        measure(Path(sys.argv[2]), sys.argv[3])
    else:
        Path(sys.argv[1]).mkdir(parents=True, exist_ok=True)
        for name in sys.argv[2:] or CASES:
            if not (file := Path(sys.argv[1], name)).exists():
                subprocess.run([sys.executable, __file__, "--write", file], check=True)
            for kind in MODELS if name.startswith("12") else ["photo"]:
                print(name, f"({file.stat().st_size / 1e6:.1f} MB)", kind, end=" ", flush=True)
                subprocess.run([sys.executable, __file__, "--measure", file, kind], check=True)
