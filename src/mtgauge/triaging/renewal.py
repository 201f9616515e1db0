"""Whether a policy fits a run, and the command that renews one that does not."""

import os
import re
import shlex
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

from mtgauge.checks.options import CheckOptions
from mtgauge.core.errors import option
from mtgauge.core.options import changed
from mtgauge.scoring.custom import PREFIX
from mtgauge.scoring.options import MetricOptions
from mtgauge.scoring.registry import is_metric
from mtgauge.triaging.policy import Policy, Scale, Terms

SAMPLE, COLUMN, GLOSSARY, METRIC, URL = "SAMPLE", "COLUMN", "GLOSSARY", "METRIC", "URL"
UNKNOWN = {
    SAMPLE: "your sample's file",
    COLUMN: "its column of judgements",
    GLOSSARY: "your glossary",
    METRIC: "its metric (one of your own needs mtgauge.calibrate)",
    URL: "the service's address",
}
"""The words that stand in a command for what a policy does not record."""
SERVICE = ("base_url", "api_key_env")
"""A policy is passed around, so it neither records nor decides where text and keys are sent."""
RUNNING = ("cache", "threads", "batch_size")
"""These change no score, so they are no part of a policy."""
GLOSSARY_PART = re.compile(r"\|glossary:\w+")
FOLLOWS_INPUT = re.compile(r"\b(?:nrefs|tok|norm|asian|refs):[^|]*|\|split:char")


def options_to_change(terms: Terms, checks: str) -> str | None:
    """Say which options would give a run the policy's checks, if options are all that it takes.

    `checks` is the signature of the run's checks.
    """
    (version, *parts), (run_version, *run_parts) = terms.checks.split("|"), checks.split("|")
    glossaries = [[p for p in side if p.startswith("glossary:")] for side in (parts, run_parts)]
    lacking, extra = sorted({*parts} - {*run_parts}), sorted({*run_parts} - {*parts})
    is_edited = all(glossaries) and glossaries[0] != glossaries[1]
    are_options = all(part.startswith(("glossary:", "no-")) for part in lacking + extra)
    if version != run_version or is_edited or not are_options or not (lacking or extra):
        return None

    def spelled(listed: Sequence[str], glossary: str | None) -> str:
        return " and ".join(
            option("skip_check", part[3:])
            if part.startswith("no-")
            else option("glossary", glossary)
            for part in listed
        )

    recorded = dict(pairwise(terms.arguments)).get("--glossary")
    steps = [f"add {spelled(lacking, recorded)}"] if lacking else []
    if extra:
        steps.append(f"leave out {spelled(extra, None)}")
    return f"The policy was calibrated with other checks. To use it, {', and '.join(steps)}."


def misfit(terms: Terms, scales: Sequence[Scale], checks: str, exact: bool) -> str | None:
    """Say how a run differs from the calibration, if it does.

    Unless `exact`, the fields of a signature that follow the input are not compared.
    """
    for stored, given in zip((terms.metric, terms.cascade), scales, strict=False):
        if stored and not _parts(given.signature, exact) <= _parts(stored.signature, exact):
            return (
                f"The policy was calibrated with {stored.signature}, and this run has "
                f"{given.signature}. Use the same metric and options, or calibrate again."
            )
    if terms.checks == checks:
        return None
    if GLOSSARY_PART.sub("", terms.checks) == GLOSSARY_PART.sub("", checks):
        return (
            "The policy was calibrated with another glossary, or with this one before it changed. "
            "Give that glossary, or calibrate again."
        )
    return (
        f"The policy was calibrated with the checks {terms.checks}, and this run has "
        f"{checks}. Use the same glossary and checks, or calibrate again."
    )


def _parts(signature: str, exact: bool) -> set[str]:
    """Split a signature into one part for each tokenizer, of which a run may need only one."""
    parts = re.split(r" (?=nrefs:)", signature.removesuffix("|doc:joined"))
    joined = "|doc:joined" if signature.endswith("|doc:joined") else ""
    return {(part if exact else FOLLOWS_INPUT.sub("", part)) + joined for part in parts}


def renewal(policy: Policy, options: MetricOptions, checks: CheckOptions, path: str | None) -> str:
    """Return a sentence that ends in the command which renews the policy at `path`.

    `options` and `checks` are those of the run that found the policy out of date.
    """
    terms, pairs = policy.terms, policy.pairs
    words = list(terms.arguments) or _recovered(terms, options, checks)
    if len(pairs) == 1 and None not in pairs and not {"-l", "--pair"} & set(words):
        words += ["-l", str(*pairs)]
    if terms.metric.signature.startswith(PREFIX):
        words += ["--scores", terms.metric.name]
        if not terms.metric.higher_is_better:
            words.append("--lower-is-better")
    else:
        words += ["-m", terms.metric.name if is_metric(terms.metric.name) else METRIC]
    if terms.cascade:
        words += ["--cascade", terms.cascade.name]
    if options.base_url:  # It may hold a password, so it is never repeated.
        words += ["--base-url", URL]
    if options.api_key_env:
        words += ["--api-key-env", options.api_key_env]
    command = shlex.join(["mtgauge", "calibrate", *words, "-o", path or "policy.json"])
    blanks = [f"{meaning} for {word}" for word, meaning in UNKNOWN.items() if word in words]
    filling = f", with {' and '.join(blanks)}" if blanks else ""
    return f"To renew it with the same settings{filling}, run: {command}"


def judgement_arguments(human: object, post_edits: object) -> list[str]:
    if human is None and post_edits is None:  # A table of verdicts needs neither.
        return []
    flag, given = ("--post-edit", post_edits) if human is None else ("--human", human)
    return [flag, str(given) if isinstance(given, str | os.PathLike) else COLUMN]


def as_arguments(*options: Any) -> list[str]:
    """Spell the dataclasses' values that are not the defaults as the command line does."""
    words: list[str] = []
    for name, value in changed(*options).items():
        flag = "docs" if name == "documents" else name.replace("_", "-")
        if name in (*SERVICE, *RUNNING):
            continue
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        else:
            for one in value if isinstance(value, list | tuple | set) else [value]:
                words += [f"--{flag}", str(one)]
    return words


def _recovered(terms: Terms, options: MetricOptions, checks: CheckOptions) -> list[str]:
    """Read what settings can be read from a policy that records no arguments."""
    words = [SAMPLE, "--post-edit" if terms.bad.startswith("edit rate") else "--human", COLUMN]
    if limit := re.fullmatch(r"(?:human score|edit rate) (below|above) (\S+)", terms.bad):
        words += [f"--bad-{limit[1]}", limit[2]]
    elif terms.bad != "labelled bad":
        for label in terms.bad.removeprefix("labelled ").split(" or "):
            words += ["--bad-label", label]
    words += ["--risk", f"{terms.risk:g}", "--confidence", f"{terms.confidence:g}"]
    if terms.pooled:
        words.append("--pool")
    for name in re.findall(r"\|no-([\w-]+)", terms.checks):
        words += ["--skip-check", name]
    if "|glossary:" in terms.checks:
        words += ["--glossary", str(checks.glossary or GLOSSARY)]
        if checks.glossary_encoding:
            words += ["--glossary-encoding", checks.glossary_encoding]
    words += as_arguments(options)
    signatures = " ".join(scale.signature for scale in (terms.metric, terms.cascade) if scale)
    for pattern, flag, *values in SIGNED:
        if flag not in words and (match := re.search(pattern, signatures)):
            words += [flag, *map(match.expand, values)]
    return words


SIGNED = [
    (r"\bgauge\|\S*\|float32", "--precision", "float32"),
    (r"\bcomet\|\S*\|bfloat16", "--precision", "fast"),
    (r"\|mix:(softmax|sparsemax)", "--comet-layer-mix", r"\1"),
    (r"\|doc:window(?!4\b)(\d+)", "--doc-sentences", r"\1"),
    (r"\bjudge\|((?:openai|hf):[^|@]+)", "--llm", r"\1"),
    (r"\|method:(exact|prob|mean|single)", "--method", r"\1"),
    (r"\|method:errors", "--judge-style", "errors"),
    (r"\|refs:unused", "--no-use-reference"),
    (r"\|room:(\d+)", "--reasoning-tokens", r"\1"),
    (r"\|share:(?!0\.25\|)([\d.]+)", "--least-share", r"\1"),
    (r"\|case:lc\|eff:\w+\|tok:", "--lowercase"),
    (r"\|tok:(zh|char|intl|none|flores\d+)\|smooth", "--tokenize", r"\1"),
    (r"\|smooth:(floor|add-k|none)", "--smooth-method", r"\1"),
    (r"\|smooth:(?:floor|add-k)\[([\d.]+)", "--smooth-value", r"\1"),
    (r"\|case:lc\|eff:\w+\|nc:", "--chrf-lowercase"),
    (r"\|eff:no\|nc:", "--chrf-eps-smoothing"),
    (r"\|nc:(?!6\|)(\d+)", "--chrf-char-order", r"\1"),
    (r"\|space:yes", "--chrf-whitespace"),
    (r"\|beta:(\d+)", "--chrf-beta", r"\1"),
    (r"\|case:mixed\|tok:tercom", "--ter-case-sensitive"),
    (r"\|norm:yes", "--ter-normalized"),
    (r"\|punct:no", "--ter-no-punct"),
    (r"\|asian:yes", "--ter-asian-support"),
    (r"\|normalize:yes", "--normalize"),
]
"""What a signature tells of the options: a pattern, and the arguments that its match stands for."""
