"""A job from its sources to its last file. Each step skips what is already stored."""

from collections import defaultdict
from functools import partial

from msgspec import structs

from chunkchef.service.counts import add_to
from chunkchef.service.fair_semaphore import Shrink
from chunkchef.service.jobs import conclusion, dry_run, estimating, pieces
from chunkchef.service.jobs.asking import Asking
from chunkchef.service.jobs.calls import ProviderAccess, model_endpoint, ocr_endpoint
from chunkchef.service.jobs.combining import combine
from chunkchef.service.jobs.conclusion import Conclusion
from chunkchef.service.jobs.conclusion_workers import conclude_asked, join_documents
from chunkchef.service.jobs.copying import Lessons
from chunkchef.service.jobs.dividing.choices import Choices
from chunkchef.service.jobs.duplicates import Duplicates, marks_of
from chunkchef.service.jobs.e_invoice_answers import with_e_invoices
from chunkchef.service.jobs.e_invoices import NO_MODEL, e_invoices_among, e_invoices_in
from chunkchef.service.jobs.faults import cause_of
from chunkchef.service.jobs.intake import collect_files
from chunkchef.service.jobs.job_answers import failed_answers
from chunkchef.service.jobs.job_merge import merge_job
from chunkchef.service.jobs.job_recipes import JobRecipes, recipes_of
from chunkchef.service.jobs.parallel import for_each
from chunkchef.service.jobs.pieces import File, Plan, PlannedDocument, Tally
from chunkchef.service.jobs.planning import plan_file
from chunkchef.service.jobs.result_options import options_of
from chunkchef.service.jobs.room import memory_for, room_for
from chunkchef.service.jobs.running_job import GIVEN_UP, FilePieces, RunningJob
from chunkchef.service.pools import WorkerError
from chunkchef.service.recipes import INVOICE
from chunkchef.service.storage.database import retry_outages
from chunkchef.service.storage.job_reader import WHOLE_JOB
from chunkchef.service.storage.kept_requests import search_text
from chunkchef.v1.job_pb2 import JOB_STATUS_FILE_PROCESSING, JOB_STATUS_LLM, JOB_STATUS_OCR, Mended, Review

# Enough files in flight to keep the throttle full while others are read.
_FILES_PER_CALL_SLOT = 2


class Pipeline:
    def __init__(self, running: RunningJob, tallies: dict[int, Tally]) -> None:
        """`tallies` holds the files finished before, and gets the others as they finish."""
        self._running = running
        self._resources = running.resources
        self._tallies = tallies
        request = running.request
        self._options = options_of(request)
        self._model = ProviderAccess(running, model_endpoint(request))
        # Its calls are unlike the others, and must not teach the forecast that answers are short.
        self._dividing_model = ProviderAccess(running, model_endpoint(request))
        if not request.neural.type:
            self._model.refusal = self._dividing_model.refusal = NO_MODEL
        self._ocr = ProviderAccess(running, ocr_endpoint(request))
        # By the PDF that holds them.
        self._alternatives: defaultdict[str, list[File]] = defaultdict(list)
        self._duplicates = Duplicates()
        for position, tally in tallies.items():
            self._duplicates.add(position, tally.invoices)
        self._recipes = JobRecipes({}, Choices())
        self._lessons: Lessons = {}
        self._unread = 0
        self._has_chunks = False
        # The sources, until they are unpacked. A request that could not be opened has none.
        self._file_names = [*dict.fromkeys(request.source_urls)] or [""]

    async def work(self) -> None:
        running, settings = self._running, self._resources.settings
        if running.request.prompts:
            self._resources.tariffs.start(self._model.endpoint, running.owner)
        if running.request.dry_run and not running.job.HasField("estimate"):
            running.job.estimate.CopyFrom(estimating.nothing())
        self._recipes = await recipes_of(running)
        files = await self._manifest()
        self._file_names = [file.file for file in files]
        for file in files:
            if file.is_alternative and file.skipped and file.blob:
                self._alternatives[file.embedded_in].append(file)
        running.job.progress.files_total = len(files)
        running.advance(JOB_STATUS_OCR)
        calls = sum(tally.calls for tally in self._tallies.values())
        running.plan_calls(calls)
        running.count_calls_done(calls)
        left = [(position, file) for position, file in enumerate(files) if position not in self._tallies]
        self._unread = len(left)
        at_once = _FILES_PER_CALL_SLOT * settings.provider_concurrency + settings.reader_workers
        originals = [(position, file) for position, file in left if not file.same_as]
        await for_each(originals, lambda each: self._finish_file(*each), at_once=at_once)
        if copies := [(position, file) for position, file in left if file.same_as]:
            # They borrow what the others have stored.
            await running.saved()
            await for_each(copies, lambda each: self._finish_file(*each), at_once=at_once)
        if self._options.merges_job and WHOLE_JOB not in self._tallies and not running.request.dry_run:
            await self._finish_job(sum(file.size for file in files))

    async def fail_unanswered(self, cause: str) -> None:
        """When the job stops short, each file without a stored result gets an answer that says why."""
        running = self._running
        if running.request.dry_run:
            return
        rows = await retry_outages(self._resources.store.job_reader.results, running.job.id, [])
        stored = {row.position for row in rows}
        for position, file in [(WHOLE_JOB, "")] if self._options.merges_job else enumerate(self._file_names):
            if position not in stored:
                running.save_answers(position, failed_answers(file, cause, self._options))

    async def _finish_job(self, size: int) -> None:
        # The merge of a job that was given up may be the very thing that kills nodes.
        if self._running.halted == GIVEN_UP:
            await self.fail_unanswered(GIVEN_UP)
            return
        try:
            async with room_for(self._running, size):
                concluded = await merge_job(self._running, self._model, self._options)
        except WorkerError as error:
            if self._options.merge.enabled:
                raise
            # Only the answers need this merge, so the job's status stays as it is.
            await self.fail_unanswered(f"the merge is missing: {error}")
        else:
            self._store(WHOLE_JOB, "", concluded)

    async def _manifest(self) -> list[File]:
        file_pieces = await FilePieces.open(self._running, WHOLE_JOB)
        files = file_pieces.take(pieces.MANIFEST, list[File])
        if files is None:
            async with self._running.unless_halted():
                self._running.advance(JOB_STATUS_FILE_PROCESSING)
                files = await collect_files(self._running)
            file_pieces.put(pieces.MANIFEST, files)
            request = self._running.request
            names = (name for file in files for name in (file.name, file.file.partition("#")[2]))
            if (text := search_text(request, names)) != search_text(request):
                self._running.entry().search_text = text
        return files

    async def _finish_file(self, position: int, file: File) -> None:
        if file.skipped or file.error:
            self._count_read()
            concluded = conclusion.conclude_unread(file, file.error, self._options)
        else:
            async with room_for(self._running, file.size) as shrink:
                try:
                    file_pieces = await FilePieces.open(self._running, position)
                    if file.same_as:
                        file_pieces.lenders.insert(0, self._running.job.id)
                    concluded = await self._process(file_pieces, file, shrink)
                except Exception as error:
                    concluded = conclusion.conclude_unread(file, cause_of(error), self._options)
        self._running.job.progress.files_done += 1
        self._running.job.progress.files_failed += bool(concluded.tally.fault)
        self._store(position, file.file, concluded)

    async def _process(self, file_pieces: FilePieces, file: File, shrink: Shrink) -> Conclusion:
        try:
            embedded = await e_invoices_among(self._running, self._alternatives.get(file.file, ()))
            choices = structs.replace(
                self._recipes.choices,
                may_be_cover=file.has_attachments,
                e_invoices=tuple(invoice for _, invoice in embedded.invoices),
            )
            plan = await plan_file(file_pieces, file, self._ocr, self._dividing_model, choices)
            self._has_chunks |= bool(plan.chunks) and not self._running.request.dry_run
        finally:
            self._count_read()
        found = await e_invoices_in(self._running, file, plan) or embedded
        concluded = await self._ask_model(file_pieces, file, found.left_to_ask(plan), shrink)
        if not found.invoices or self._running.request.dry_run:
            return concluded
        checkers, owner = self._resources.checkers, self._running.owner
        options = options_of(self._recipes.requests[INVOICE])
        return await checkers.run(owner, with_e_invoices, concluded, plan, found, options)

    async def _ask_model(self, file_pieces: FilePieces, file: File, plan: Plan, shrink: Shrink) -> Conclusion:
        if self._running.request.dry_run:
            return await self._estimate(file, plan)
        if plan.chunks:
            # A scan of 4 MB waits for its model as a few KB of text.
            shrink(memory_for(file_pieces.size))
        at_once = _FILES_PER_CALL_SLOT * self._resources.settings.provider_concurrency
        answer = partial(self._answer, file_pieces, file, plan)
        documents = await for_each(plan.documents, answer, at_once=at_once)
        return await join_documents(self._running, file, plan, documents, self._options)

    async def _answer(
        self, file_pieces: FilePieces, file: File, plan: Plan, document: PlannedDocument
    ) -> Conclusion:
        read = conclusion.read_file(file, plan, document)
        if not document.chunks:
            return conclusion.conclude_unasked(document, read, list(self._recipes.choices.recipes))
        request = self._recipes.requests[document.recipe]
        asking = Asking(file_pieces, self._model, request, document.first_page)
        asked = await asking.ask_all(document, self._lessons)
        rows = [] if self._options.merges_job else [each.row for each in asked]
        combined = await combine(self._running, asking, rows)
        conclude = partial(conclusion.conclude_document, file, document, read, asked, combined=combined)
        concluded = await conclude_asked(self._running, conclude, asked, options_of(request))
        if self._options.merges_job:
            file_pieces.put(pieces.ASKED_CHUNKS, [each.chunk for each in asked])
            file_pieces.put(pieces.VERIFICATIONS, [each.verification for each in asked])
        return structs.replace(concluded, tally=structs.replace(concluded.tally, calls=asking.calls))

    async def _estimate(self, file: File, plan: Plan) -> Conclusion:
        estimate = estimating.nothing()
        if not file.same_as:
            estimate = await dry_run.estimate(plan, self._model, self._ocr, self._recipes.open_to(plan))
        concluded = await join_documents(self._running, file, plan, [], self._options)
        # Nothing waits between this and the file's result, so a crash stores both or neither.
        estimating.add_estimate(self._running.job.estimate, estimate)
        # Nothing was asked, so there is no answer to show or to review.
        return structs.replace(concluded, answers=(), tally=structs.replace(concluded.tally, review=b""))

    def _count_read(self) -> None:
        self._unread -= 1
        if not self._unread and self._has_chunks:
            self._running.advance(JOB_STATUS_LLM)

    def _store(self, position: int, file: str, concluded: Conclusion) -> None:
        tally = structs.replace(concluded.tally, invoices=tuple(marks_of(concluded.answers)))
        self._tallies[position] = tally
        add_to(self._running.job.review, Review.FromString(concluded.tally.review))
        add_to(self._running.job.mended, Mended.FromString(concluded.tally.mended))
        self._running.job.usage.rows_copied += concluded.tally.rows_copied
        self._running.save_result(
            position,
            file,
            tally=pieces.encode(tally),
            ocr=concluded.ocr,
            content=concluded.content,
            llm=concluded.llm,
            merged=concluded.merged,
        )
        self._running.save_answers(position, concluded.answers)
        # In the same commit as the result, so a resumed job has nothing to catch up on.
        for duplicate in self._duplicates.add(position, tally.invoices):
            self._running.entry().findings.append(duplicate.late_finding)
            self._running.job.review.answers_to_review += duplicate.was_ready
