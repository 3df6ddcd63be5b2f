"""A Pydantic AI agent whose scripted model keeps retrying a command that cannot work. It needs no API key."""

import argparse
import asyncio
import sys

from governor import Governor
from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart, ToolReturnPart, UserPromptPart
from pydantic_ai.models.function import FunctionModel

import checkrein

GIVES_UP_AFTER = 7


def stubborn_model(messages, info):
    parts = [part for message in messages for part in message.parts]
    for part in messages[-1].parts:
        if isinstance(part, UserPromptPart):
            print(f"model reads: {part.content}")
    results = [part.tool_name for part in parts if isinstance(part, ToolReturnPart)]
    if results.count("bash") >= GIVES_UP_AFTER:
        return ModelResponse([TextPart("The registry refuses connections, so the release is not published.")])
    print(f"model may use {info.model_settings.get('max_tokens') if info.model_settings else 'any number of'} tokens")
    if not results:
        return ModelResponse([ToolCallPart("raise_doubt", {"doubt": "two files name different versions"})])
    return ModelResponse([ToolCallPart("bash", {"command": "./release.sh"})])


def bash(command: str) -> dict:
    """Run a shell command. This one only plays the part."""
    return {"stderr": "ConnectionRefusedError: [Errno 111] Connection refused", "exit_code": 1}


def show(decision):
    print(f"checkrein: {decision.action} ({decision.rule})")
    if decision.halts:
        print(f"to go on: checkrein approve {decision.id}")


async def main(patience):
    async with checkrein.Client() as client, client.async_run(runtime="pydantic-ai", on_decision=show) as run:

        def raise_doubt(doubt: str) -> str:
            """Say that the requirements contradict each other."""
            run.signal("conflicting_requirements")
            return "Noted."

        agent = Agent(FunctionModel(stubborn_model), tools=[bash, raise_doubt], capabilities=[Governor(run, patience)])
        result = await agent.run("Publish the release.")
        run.report("answer.given", text=result.output)
        print(f"answer: {result.output}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wait", type=float, default=0, metavar="SECONDS", help="how long to wait for an approval")
    sys.stdout.reconfigure(line_buffering=True)
    try:
        asyncio.run(main(parser.parse_args().wait))
    except checkrein.Halted as halted:
        sys.exit(f"halted, {halted}")
