"""Checkrein as a Pydantic AI capability: `Agent(model, capabilities=[Governor(run)])`."""

from dataclasses import dataclass, replace

from pydantic_ai.capabilities import AbstractCapability

import checkrein

SETTINGS = {
    "lite": {"thinking": "low", "max_tokens": 2_000},
    "standard": {"thinking": "medium", "max_tokens": 8_000},
    "high_assurance": {"thinking": "high", "max_tokens": 32_000},
}


@dataclass
class Governor(AbstractCapability):
    run: checkrein.AsyncRun
    patience: float = 0
    """Seconds that a halted agent waits for a person, before `Halted` ends it."""
    effort: str | None = None

    async def before_model_request(self, ctx, request_context):
        for decision in await self.run.decisions():
            if decision.halts and not await self.approved(decision):
                raise checkrein.Halted(decision)
            if decision.action == "nudge":
                ctx.enqueue(f"{decision.report.what}\n{decision.report.recommendation}")
        if self.run.effort != self.effort:
            self.effort = self.run.effort
            self.run.report("effort.changed", effort=self.effort, by="runtime")
        settings = {**(request_context.model_settings or {}), **SETTINGS.get(self.effort, {})}
        return replace(request_context, model_settings=settings)

    async def after_model_request(self, ctx, *, request_context, response):
        usage = response.usage
        self.run.usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cached_tokens=usage.cache_read_tokens,
            model=response.model_name,
        )
        return response

    async def wrap_tool_execute(self, ctx, *, call, tool_def, args, handler):
        while True:
            try:
                async with self.run.call(call.tool_name, args, call_id=call.tool_call_id) as governed:
                    governed.output = await handler(args)
                return governed.output
            except checkrein.Halted as halted:
                if not await self.approved(halted.decision):
                    raise

    async def approved(self, halt):
        try:
            return await self.run.wait_for_answer(halt, self.patience)
        except TimeoutError:
            return False
