"""Two models, asked directly: python benchmarks/photo_peers.py DATA > benchmarks/photo_peers.json

Each encodes a photograph once, and answers its questions by greedy decoding.
"""

import json
import sys
import time
from collections import Counter, defaultdict
from pathlib import Path

import torch
from transformers import AutoModelForImageTextToText, AutoProcessor, BlipForQuestionAnswering

import mgn
from mgn.io.hub import revision_of
from mgn.io.images import read_image
from mgn.nn.devices import fastest_dtype

DTYPE, LONGEST = fastest_dtype(torch.device("cpu")), 6


class Blip:
    name = "Salesforce/blip-vqa-base"

    def __init__(self):
        revision = revision_of(self.name)
        self.processor = AutoProcessor.from_pretrained(self.name, revision=revision, backend="pil")
        self.model = BlipForQuestionAnswering.from_pretrained(self.name, revision=revision, dtype=DTYPE)

    def look(self, picture):
        return self.model.vision_model(self.processor(picture, return_tensors="pt").pixel_values.to(DTYPE))[0]

    def answer(self, patches, questions):
        """One at a time: transformers ignores BLIP's cross-attention masks, so it would see padding."""
        tokenizer, config = self.processor.tokenizer, self.model.config.text_config
        for question in questions:
            ids = tokenizer(question, return_tensors="pt").input_ids
            written = self.model.text_decoder.generate(
                torch.tensor([[config.bos_token_id]]),
                encoder_hidden_states=self.model.text_encoder(ids, encoder_hidden_states=patches)[0],
                eos_token_id=config.sep_token_id,
                max_new_tokens=LONGEST,
            )
            yield tokenizer.decode(written[0, 1:], skip_special_tokens=True).replace(" - ", "-")


class SmolVlm:
    """It sees the picture as one tile of 512 pixels. Its default of 17 tiles takes 17 times as long."""

    name = "HuggingFaceTB/SmolVLM-500M-Instruct"
    revision = "753c1752602b5e739af7a7fa6947a635051897a3"
    prompt = "{}\nGive a very brief answer.<end_of_utterance>\nAssistant:"

    def __init__(self):
        self.processor = AutoProcessor.from_pretrained(self.name, revision=self.revision, backend="pil")
        self.processor.image_processor.do_image_splitting = False
        self.model = AutoModelForImageTextToText.from_pretrained(
            self.name, revision=self.revision, dtype=DTYPE
        )

    def look(self, picture):
        start = self.processor(text="<|im_start|>User:<image>", images=[picture], return_tensors="pt")
        return start.input_ids, self.model(**start.to(DTYPE), use_cache=True).past_key_values

    def answer(self, seen, questions):
        (start, cache), tokenizer = seen, self.processor.tokenizer
        texts = list(map(self.prompt.format, questions))
        asked = tokenizer(
            texts, add_special_tokens=False, padding=True, padding_side="left", return_tensors="pt"
        )
        start = start.expand(len(texts), -1)
        cache.batch_repeat_interleave(len(texts))
        ids = torch.cat([start, asked.input_ids], dim=1)
        mask = torch.cat([torch.ones_like(start), asked.attention_mask], dim=1)
        written = self.model.generate(ids, attention_mask=mask, past_key_values=cache, max_new_tokens=LONGEST)
        return tokenizer.batch_decode(written[:, ids.shape[1] :], skip_special_tokens=True)


def as_gqa_spells(answer):
    """ "A grey couch." gives "gray couch", and "No, it is not." gives "no"."""
    words = answer.lower().partition(".")[0].partition(",")[0].replace("grey", "gray").split()
    return " ".join(word for word in words if word not in ("a", "an", "the"))


@torch.inference_mode()
def measure(peer, questions, images):
    by_picture, seconds, right, colours = defaultdict(list), Counter(), [], []
    for question in questions:
        by_picture[question.image_filename].append(question)
    for name, own in by_picture.items():
        start = time.process_time()
        seen = peer.look(read_image(images / name))
        looked = time.process_time()
        for question, answer in zip(own, peer.answer(seen, [one.question for one in own]), strict=True):
            right.append(as_gqa_spells(answer) == question.answer)
            if question.program and question.program.steps[-1].token == "describe[color]":
                colours.append(right[-1])
        seconds.update(looking=looked - start, answering=time.process_time() - looked)
    return {
        "right": sum(right),
        "total": len(right),
        "colours": {"right": sum(colours), "total": len(colours)},
        "CPU seconds a photograph": round(seconds["looking"] / len(by_picture), 2),
        "CPU seconds a question": round(seconds["answering"] / len(right), 3),
    }


if __name__ == "__main__":
    folder = Path(sys.argv[1], "gqa_subset")
    dev = mgn.read_questions(folder / "dev_photos.json.gz", mgn.read_world("gqa"))
    figures = {peer.name: measure(peer(), dev, folder / "images") for peer in (Blip, SmolVlm)}
    print(json.dumps({"precision": str(DTYPE)} | figures, indent=1))
