"""A causal language model with its head. Its input is the tokens' embeddings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
from torch import nn

from corpora.errors import InputError, UnusableError
from corpora.records import Drop
from speechprobe.models.answers import occlusion
from speechprobe.models.answers.protocol import Answerer, Query, Scene, Site
from speechprobe.models.answers.stages import Call, Stage, standing_in, wrapped
from speechprobe.models.families.language import context_of
from speechprobe.models.protocol import Hardware, Options, Passage, Target
from textprobe.loading import load_language_model
from textprobe.tokens import TokenizedText

_EMBEDDINGS_SAMPLED = 4_096
_ROWS = 8


class LanguageAnswerer(Answerer):
    def __init__(self, kind: Any, path: Path, options: Options, hardware: Hardware) -> None:
        self._network, self._tokenizer = load_language_model(
            *(path, hardware.device, options.dtype, options.untrained_seed),
            *(hardware.device_map, hardware.trust_remote_code),
            with_head=True,
        )
        config = self._network.config.get_text_config()
        self.batch_size, self._context = hardware.batch_size or _ROWS, context_of(config)
        lists = (m for m in self._network.base_model.modules() if isinstance(m, nn.ModuleList))
        blocks = next((found for found in lists if len(found) == config.num_hidden_layers), ())
        self.stages = [*map(Stage, blocks)]
        self.blocks = {"text": self.stages}
        with torch.inference_mode():
            sampled = torch.linspace(0, len(self._tokenizer) - 1, _EMBEDDINGS_SAMPLED).long()
            self._spread, self._mean = torch.std_mean(self._embed(sampled.tolist())[0].float(), 0)
            self._check_restart(path)

    def scenes(self, passage: Passage, queries: Sequence[Query]) -> Iterator[Scene | Drop]:
        text = TokenizedText(self._tokenizer, passage.text)
        prompt, windows = text.prefix_length, defaultdict(list)
        for query in queries:
            try:
                span = text.span(query.unit.char_start, query.unit.char_end)
                start = text.window_start(span[-1], self._context)
                if span.start < start or span.start - start + prompt == 0:
                    raise UnusableError("nothing comes before the unit to predict it from")
            except UnusableError as error:
                yield Drop.because(query.key, error)
            else:
                windows[start].append(query)
        for start, asked in windows.items():
            spans, shift = {}, start - prompt
            for query in asked:
                for word in (query.unit, query.edited):
                    # An edited word with no tokens of its own is noticed when it is edited.
                    with suppress(UnusableError):
                        span = text.span(word.char_start, word.char_end)
                        if span.start >= start and word.char_end <= query.unit.char_end:
                            moved = range(span.start - shift, span.stop - shift)
                            spans[word.char_start, word.char_end] = moved
            stop = shift + max(span.stop for span in spans.values())
            yield Scene(asked, text.ids[:prompt] + text.ids[start:stop], spans, prompt)

    def inputs(self, scene: Scene) -> torch.Tensor:
        return self._embed(scene.tokens)

    def occluded(self, scene: Scene, query: Query) -> torch.Tensor:
        """The noise has the mean and the spread of the vocabulary, in each dimension."""
        if query.edited == query.unit:
            raise UnusableError("word to edit has no tokens of its own before the unit")
        rows, site = self.inputs(scene).repeat(2, 1, 1), occlusion.token_site(scene, query)
        purposes = occlusion.WORD_NOISE, occlusion.BASELINE_NOISE
        for row, place, purpose in zip(rows, site, purposes, strict=True):
            noise = query.random(purpose).standard_normal((len(place), len(self._mean)))
            row[place.start : place.stop] = self._mean + self._spread * self._mean.new_tensor(noise)
        return rows

    def positions(self, scene: Scene, query: Query, component: str) -> range:
        return occlusion.token_positions(scene, query)

    def site(self, scene: Scene, query: Query, component: str) -> Site:
        return occlusion.token_site(scene, query)

    def choices(
        self, scene: Scene, inputs: torch.Tensor, queries: Sequence[Query]
    ) -> list[torch.Tensor]:
        places = [scene.predicting(query) for query in queries]
        positions = [position for place in places for position in place]

        def only_there(head: Call, states: torch.Tensor) -> Any:
            return head(states[:, positions])

        network = self._network
        tokens = torch.tensor([scene.tokens] * len(inputs), device=network.device)
        with (
            standing_in([Stage(network.get_input_embeddings())], [inputs.clone()]),
            wrapped(Stage(network.get_output_embeddings()), only_there),
        ):
            output = network(
                input_ids=tokens, attention_mask=torch.ones_like(tokens), use_cache=False
            )
        return list(output.logits.float().log_softmax(dim=-1).split([*map(len, places)], dim=1))

    def spell(self, tokens: list[int]) -> str:
        return str(self._tokenizer.decode(tokens, clean_up_tokenization_spaces=False))

    def _embed(self, tokens: list[int]) -> torch.Tensor:
        embed = self._network.get_input_embeddings()
        rows: torch.Tensor = embed(torch.tensor([tokens], device=self._network.device))
        return rows

    def _check_restart(self, path: Path) -> None:
        """Some architectures pass more than their states from one layer to another."""
        last = Target("", 0, 1)
        scene = Scene([Query("", last, last, 0)], [5, 6, 7, 8], {(0, 1): range(3, 4)})
        try:
            run, middle = self.listen(scene), len(self.stages) // 2
            states = self.states(run, "text", middle)[None]
            [again] = self.go_on(run, "text", middle, states, scene.queries)
            is_same = torch.allclose(again, run.choices[0], atol=1e-3)
        except (IndexError, KeyError, TypeError, AttributeError) as error:
            raise _cannot_restart(path) from error
        if not is_same:
            raise _cannot_restart(path)


def _cannot_restart(path: Path) -> InputError:
    return InputError(
        f"The model at {path} cannot go on from one layer's states. Choose a plain stack of"
        " blocks, such as Pythia, GPT-2, OPT, Llama or OLMo."
    )
