"""Exports chat JSONL, and starts, follows and resumes a fine-tuning job on a service."""

import json
import logging
import time
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mtgauge.core.cache import key_of
from mtgauge.core.errors import InputError
from mtgauge.core.files import Output, whole_file
from mtgauge.models.llm.options import LLMOptions
from mtgauge.models.llm.protocol import ServiceError
from mtgauge.models.llm.service import Endpoint
from mtgauge.training.judge.lessons import Lesson
from mtgauge.training.options import TrainOptions

STATE, FORMAT_VERSION = "job.json", 1
POLL_SECONDS = 15.0
FAILED = ("failed", "cancelled", "canceled")

log = logging.getLogger(__name__)


def export(lessons: Sequence[Lesson], path: Path, byte_order_mark: bool) -> None:
    with Output(path).text() as out:
        if byte_order_mark:
            out.write("\ufeff")
        for question, score in lessons:
            answer = {"role": "assistant", "content": str(round(score))}
            messages = [*(message._asdict() for message in question.messages), answer]
            out.write(json.dumps({"messages": messages}, ensure_ascii=False) + "\n")


class HostedJob:
    """Each step that the service confirms is noted in the folder, so none is paid for twice.

    `parts` holds the lessons for `training` and, if there are any, for `validation`.
    """

    def __init__(
        self,
        model: str,
        parts: Mapping[str, Sequence[Lesson]],
        folder: Path,
        options: TrainOptions,
        connection: LLMOptions,
    ) -> None:
        self._model, self._options, self._retries = model, options, connection.retries
        self._service, self._path = Endpoint(connection), folder / STATE
        self._files = {name: folder / f"{name}.jsonl" for name in parts}
        run = key_of(self._service.address, model, parts, options.epochs, options.seed).hex()
        self._state = self._read_state(run)
        folder.mkdir(parents=True, exist_ok=True)
        for name, lessons in parts.items():
            export(lessons, self._files[name], byte_order_mark=self._service.is_azure)

    def finish(self) -> str:
        """The name of the tuned model."""
        if self._service.is_openai:
            raise self._not_offered("OpenAI ended self-serve fine-tuning on 2026-12-15.")
        import openai

        try:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                client = self._service.client.with_options(max_retries=self._retries)
                if "job" not in self._state:
                    self._note(job=self._start(client))
                return self._follow(client)
        except openai.APIError as error:
            fault = self._service.fault(error)
            absent = fault.status in (404, 405, 410, 501) and "job" not in self._state
            if (absent and not self._state.get("training")) or "not_available" in fault.code:
                raise self._not_offered(f"{self._service.address} offers no fine-tuning.") from None
            self._service.stop_if_hopeless(fault)
            raise ServiceError(f"{self._service.address}: {fault} Run again to go on.") from None

    def _start(self, client: Any) -> str:
        # Asked first, so that no data goes to a service that cannot use it.
        earlier = client.fine_tuning.jobs.list(limit=100).data or ()
        for job in earlier:  # A kill may have come between starting a job and noting it.
            if job.training_file == self._state.get("training", "") and job.status not in FAILED:
                return str(job.id)
        for name, path in self._files.items():
            if name not in self._state:
                self._note(**{name: client.files.create(file=path, purpose="fine-tune").id})
            self._wait_for_file(client, name)
        more = {"validation_file": self._state["validation"]} if "validation" in self._files else {}
        kind = self._options.training_type
        # Never sent twice: a lost answer would otherwise start a second job.
        job = client.with_options(max_retries=0).fine_tuning.jobs.create(
            model=self._model,
            training_file=self._state["training"],
            seed=self._options.seed,
            method={
                "type": "supervised",
                "supervised": {"hyperparameters": {"n_epochs": self._options.epochs}},
            },
            extra_body={"trainingType": kind} if kind else None,
            **more,
        )
        return str(job.id)

    def _wait_for_file(self, client: Any, name: str) -> None:
        while (file := client.files.retrieve(self._state[name])).status in ("pending", "running"):
            time.sleep(POLL_SECONDS / 5)
        if file.status in ("error", *FAILED):
            self._path.unlink()
            reason = self._service.without_secrets(str(file.status_details))
            raise ServiceError(f"The service refuses {self._files[name]}: {reason}")

    def _follow(self, client: Any) -> str:
        status = None
        while (job := client.fine_tuning.jobs.retrieve(self._state["job"])).status != "succeeded":
            if job.status in FAILED:
                del self._state["job"]
                self._note()
                reason = getattr(job.error, "message", None) or "The service gives no reason."
                reason = self._service.without_secrets(reason)
                raise ServiceError(f"The job {job.id} {job.status}. {reason}")
            if job.status != status:
                status = job.status
                log.info("Job %s: %s. It goes on if you stop here.", job.id, status)
            time.sleep(POLL_SECONDS)
        if self._service.is_azure:
            log.info("Deploy %s in Azure, and use the deployment's name.", job.fine_tuned_model)
        return str(job.fine_tuned_model)

    def _not_offered(self, reason: str) -> ServiceError:
        return ServiceError(
            f"{reason} The examples are in {self._files['training']}. Tune on Azure OpenAI with "
            "--base-url https://RESOURCE.openai.azure.com/openai/v1/, or here with --llm hf:MODEL."
        )

    def _read_state(self, run: str) -> dict[str, Any]:
        fresh = {"format_version": FORMAT_VERSION, "run": run}
        if not self._path.exists():
            return fresh
        try:
            state: dict[str, Any] = json.loads(self._path.read_bytes())
            same = state["run"] == run
            if state["format_version"] > FORMAT_VERSION:
                raise InputError(f"{self._path} was written by a newer mtgauge. Upgrade it.")
        except (json.JSONDecodeError, UnicodeDecodeError, KeyError, TypeError) as error:
            raise InputError(f"{self._path} is damaged. Name another folder.") from error
        if not same and "job" in state:
            raise InputError(
                f"{self._path.parent} holds the job {state['job']}, which has other data or "
                "settings. Name another folder."
            )
        return state if same else fresh

    def _note(self, **news: str) -> None:
        self._state |= news
        with whole_file(self._path) as draft:
            draft.write_text(json.dumps(self._state, indent=2), "utf-8")
