"""Fine-tunes the judge on a service: exports chat JSONL, then starts and follows a job."""

import json
import logging
import time
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mtgauge.core.cache import key_of
from mtgauge.core.errors import InputError, option
from mtgauge.core.files import Output
from mtgauge.core.versioned import JsonFormat
from mtgauge.models.llm.protocol import ServiceError
from mtgauge.models.llm.service import Endpoint
from mtgauge.models.options import LLMOptions
from mtgauge.training.labels import JudgeExample
from mtgauge.training.options import TrainOptions

JOB_FORMAT = JsonFormat(
    what="a tuning job", remedy="Name another folder.", version=1, version_key="format_version"
)
POLL_SECONDS = 15.0
FAILED = ("failed", "cancelled", "canceled")

log = logging.getLogger(__name__)


class HostedJob:
    """A fine-tuning job. Making one writes its examples to the folder, and sends nothing.

    Each step that the service confirms is recorded in `job.json`, so that none is paid for twice.
    """

    def __init__(
        self,
        model: str,
        training: Sequence[JudgeExample],
        validation: Sequence[JudgeExample],
        folder: Path,
        options: TrainOptions,
        connection: LLMOptions,
    ) -> None:
        self._model, self._options, self._retries = model, options, connection.retries
        self._endpoint, self._path = Endpoint(connection), folder / "job.json"
        parts = {"training": training} | ({"validation": validation} if validation else {})
        self._files = {name: folder / f"{name}.jsonl" for name in parts}
        fingerprint = key_of(self._endpoint.address, model, parts, options.epochs, options.seed)
        self._state = self._read_state(fingerprint.hex())
        folder.mkdir(parents=True, exist_ok=True)
        for name, examples in parts.items():
            _export(examples, self._files[name], byte_order_mark=self._endpoint.is_azure)

    def finish(self) -> str:
        """Start the job unless it has been started, wait for it, and return the model's name."""
        if self._endpoint.is_openai:
            raise self._not_offered("OpenAI ended self-serve fine-tuning on 2026-12-15.")
        import openai

        try:
            with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
                client = self._endpoint.client.with_options(max_retries=self._retries)
                if "job" not in self._state:
                    self._record(job=self._start(client))
                return self._follow(client)
        except openai.APIError as error:
            fault = self._endpoint.fault(error)
            absent = fault.status in (404, 405, 410, 501) and "job" not in self._state
            if (absent and not self._state.get("training")) or "not_available" in fault.code:
                raise self._not_offered(
                    f"{self._endpoint.address} offers no fine-tuning."
                ) from None
            self._endpoint.stop_if_hopeless(fault)
            raise ServiceError(f"{self._endpoint.address}: {fault} Run again to go on.") from None

    def _start(self, client: Any) -> str:
        # The jobs are listed first, so that no data goes to a service that cannot use it.
        earlier = client.fine_tuning.jobs.list(limit=100).data or ()
        for job in earlier:  # A kill may have come between starting a job and recording it.
            if job.training_file == self._state.get("training", "") and job.status not in FAILED:
                return str(job.id)
        for name, path in self._files.items():
            if name not in self._state:
                self._record(**{name: client.files.create(file=path, purpose="fine-tune").id})
            self._wait_for_file(client, name)
        more = {"validation_file": self._state["validation"]} if "validation" in self._files else {}
        kind = self._options.training_type
        # This is never retried, since a lost answer would then start a second job.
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
            reason = self._endpoint.without_secrets(str(file.status_details))
            raise ServiceError(f"The service refuses {self._files[name]}: {reason}")

    def _follow(self, client: Any) -> str:
        status = None
        while (job := client.fine_tuning.jobs.retrieve(self._state["job"])).status != "succeeded":
            if job.status in FAILED:
                del self._state["job"]
                self._record()
                reason = getattr(job.error, "message", None) or "The service gives no reason."
                reason = self._endpoint.without_secrets(reason)
                raise ServiceError(f"The job {job.id} {job.status}. {reason}")
            if job.status != status:
                status = job.status
                log.info("Job %s: %s. It goes on if you stop here.", job.id, status)
            time.sleep(POLL_SECONDS)
        if self._endpoint.is_azure:
            log.info("Deploy %s in Azure, and use the deployment's name.", job.fine_tuned_model)
        return str(job.fine_tuned_model)

    def _not_offered(self, reason: str) -> ServiceError:
        return ServiceError(
            f"{reason} The examples are in {self._files['training']}. Tune on Azure OpenAI with "
            f"{option('base_url', 'https://RESOURCE.openai.azure.com/openai/v1/')}, or here with "
            f"{option('llm', 'hf:MODEL')}."
        )

    def _read_state(self, fingerprint: str) -> dict[str, Any]:
        """Return what earlier runs on the same data and settings have recorded."""
        if self._path.exists():
            with JOB_FORMAT.reading(self._path) as state:
                if state["run"] == fingerprint:
                    return state
            if "job" in state:
                raise InputError(
                    f"{self._path.parent} holds the job {state['job']}, which has other data or "
                    "settings. Name another folder."
                )
        return {"run": fingerprint}

    def _record(self, **ids: str) -> None:
        self._state |= ids
        JOB_FORMAT.write(self._path, self._state)


def _export(examples: Sequence[JudgeExample], path: Path, byte_order_mark: bool) -> None:
    with Output(path).text() as out:
        if byte_order_mark:
            out.write("\ufeff")
        for question, score in examples:
            answer = {"role": "assistant", "content": str(round(score))}
            messages = [*(message._asdict() for message in question.messages), answer]
            out.write(json.dumps({"messages": messages}, ensure_ascii=False) + "\n")
