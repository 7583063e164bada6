"""Items for placebo words, such as the *his* of *took his*, at little cost in passes.

A model reads a text as far as its last item, and a clip whole, so any word within that reach is
free. A placebo's probe is trained on free words alone. Its test phrases get further items, from
the other segments that have the target, until reading has grown by a small share.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from corpora.io.files import digest
from corpora.language.transcripts.interruptions import is_interrupted
from corpora.records import Segment
from speechprobe.recipes.verb_particle.construction import wording_of
from speechprobe.recipes.verb_particle.items.candidates import Candidate, has_hesitation
from speechprobe.recipes.verb_particle.items.rules import SamplingRules
from speechprobe.recipes.verb_particle.items.sampling import Quotas, Sampler
from speechprobe.recipes.verb_particle.items.table import Item
from speechprobe.recipes.verb_particle.items.uses import Use

# Phrases differ far more than the items of one phrase do, so many small phrases tell the most.
MIN_PER_PHRASE, MAX_PER_PHRASE = 2, 5
FURTHER_READING = 0.08  # for each placebo word, as a share of the characters read anyway


def draw_placebo(
    word: str,
    segments: Sequence[Segment],
    uses: Mapping[str, list[Use]],
    target_items: Iterable[Item],
    rules: SamplingRules,
) -> Quotas:
    """Draw the items of one placebo word. `uses` are that word's, and `rules` the target's."""
    reach: dict[str, int] = {}
    for item in target_items:
        end = _end_of_pass(item.segment, item.char_end)
        reach[item.segment.id] = max(end, reach.get(item.segment.id, 0))

    fewest = min(MIN_PER_PHRASE, rules.min_per_phrase)
    rules = replace(rules, min_per_phrase=fewest, max_per_phrase=MAX_PER_PHRASE)
    sampler = Sampler(replace(rules, pattern=rules.pattern.reading(word), pick="random"))
    sampler.ledger.step = f"sample: placebo {word}"
    positives, by_phrase, lead = [], defaultdict(list), wording_of(rules.pattern).lead
    for segment in segments:
        found = [
            Candidate(segment, (use.char_start, use.char_end), use.phrase, reach.get(segment.id, 0))
            for use in uses.get(segment.text, ())
            if not use.is_bound
        ]
        for candidate in filter(lambda candidate: candidate.phrase, found):
            if has_hesitation(candidate, sampler.rules.pattern):
                sampler.ledger.drop_all([candidate.id], f"a filler parts it from its {lead}")
            else:
                by_phrase[candidate.phrase].append(candidate)
        if not any(candidate.phrase for candidate in found):  # or it would take a test sentence
            positives += [c for c in found if not _cost(c) and not is_interrupted(segment, *c.span)]

    tests, budget = [], FURTHER_READING * sum(reach.values())
    for phrase in sorted(by_phrase, key=lambda phrase: digest(rules.seed, phrase)):
        # At random and not the cheapest, which would put rare phrases early in their sentences.
        ranked = sorted(by_phrase[phrase], key=lambda c: (_cost(c) > 0, digest(rules.seed, c.id)))
        taken = sum(not _cost(candidate) for candidate in ranked)
        if len(ranked) < fewest:
            taken = len(ranked)  # the sampler drops it for that
        elif (cost := sum(map(_cost, ranked[:fewest]))) <= budget:
            taken, budget = max(taken, fewest), budget - cost
        tests += ranked[:taken]
        sampler.ledger.drop_all((c.id for c in ranked[taken:]), "would cost further reading")

    quotas = sampler.standalone(positives) + sampler.phrases(tests)
    sampler.ledger.kept = sum(len(quota.picks) for quota in quotas)
    return Quotas(quotas, [sampler.ledger])


def _end_of_pass(segment: Segment, char_end: int) -> int:
    return len(segment.text) if segment.audio else char_end


def _cost(candidate: Candidate) -> int:
    """The further characters that a model must read for it."""
    return max(0, _end_of_pass(candidate.segment, candidate.span[1]) - (candidate.reach or 0))
