"""Embeds the phrases that name cues. Run it after an edit to `shortcuts/phrases.txt`."""

import safetensors.numpy

from figureground.model.encoders.siglip import image_text_encoder
from figureground.shortcuts import naming
from figureground.specs import backbones
from figureground.studies.cues import NAMER
from figureground.support import files


def main() -> None:
    embeddings = image_text_encoder(NAMER).embed_phrases(naming.prompts(naming.phrases()))
    origin = naming.origin(backbones.locate(NAMER).identity)
    content = safetensors.numpy.save({"phrases": embeddings.half().numpy()}, origin)
    files.write_bytes(naming.EMBEDDED, content)


if __name__ == "__main__":
    main()
