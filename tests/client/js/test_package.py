"""The packed tarball in an empty project, where the documented examples are compiled and run."""

import json
import re
import shutil
import subprocess

import pytest

from scripts import client_js
from scripts.node import install_packages, node, with_node
from tests.client.policies import ALLOW_ALL
from tests.harness import ROOT

PAGES = [ROOT / "docs/agents/typescript.md", client_js.FOLDER / "README.md"]
EXAMPLES = [code for page in PAGES for code in re.findall(r"```ts\n(.*?)```", page.read_text(), re.S)]
OUTPUTS = [
    "Refunded 4900 on 9007199254740993.",
    "Deployed 4f2a to eu.",
    "Restarted.",
    "Refunded order 1042.",
    "Refunded order 1042.",
    "Refunded 1042",
]
# Each defines the `model` of an example. It calls the tool, and then repeats the tool's result.
MODELS = {
    "holdhub-client/ai-sdk": """
        import { MockLanguageModelV4 } from "ai/test";
        const input = JSON.stringify({ order: "1042", cents: 1 });
        const call = { type: "tool-call", toolCallId: "1", toolName: "refund", input };
        const model = new MockLanguageModelV4({
          async doGenerate({ prompt }: any): Promise<any> {
            const text = prompt.at(-1).content[0].output?.value;
            const [content, unified] = text ? [{ type: "text", text }, "stop"] : [call, "tool-calls"];
            const usage = { inputTokens: {}, outputTokens: {} };
            return { content: [content], finishReason: { unified }, usage };
          },
        });
    """,
    "holdhub-client/openai-agents": """
        import { setTracingDisabled } from "@openai/agents";
        import { assistantMessage, functionCall } from "@openai/agents/testing";
        import { modelResponder, ScriptedModel } from "@openai/agents/testing";
        setTracingDisabled(true);
        const model = new ScriptedModel([
          [functionCall("refund", { order: "1042", cents: 1 }, { callId: "1" })],
          modelResponder(({ request }: any) => [assistantMessage(request.input.at(-1).output.text)]),
        ]);
    """,
}


def output_of(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=with_node(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def installed_project(folder):
    """It packs a copy of the source, since packing builds, and other tests read the checkout's build."""
    source, project = folder / "clone/client-js", folder / "project"
    unbuilt = shutil.ignore_patterns("node_modules", "dist", "generated.ts")
    shutil.copytree(client_js.FOLDER, source, ignore=unbuilt)
    shutil.copy(ROOT / "schema.graphql", source.parent)
    (source / "node_modules").symlink_to(client_js.FOLDER / "node_modules")
    project.mkdir()
    (project / "package.json").write_text('{"type": "module"}')
    tarball = output_of("npm", "pack", "--silent", source, cwd=project).strip()
    output_of("npm", "install", "--prefer-offline", "--no-audit", "--no-fund", f"./{tarball}", cwd=project)
    return project


def compile_in(project, files, **options):
    for name, code in files.items():
        (project / name).write_text(code)
    strict = {"strict": True, "module": "nodenext", "target": "es2023", "types": []}
    (project / "tsconfig.json").write_text(
        json.dumps({"compilerOptions": strict | options, "files": [*files]})
    )
    output_of(*node(client_js.FOLDER / "node_modules/typescript/bin/tsc"), cwd=project)


@pytest.mark.timeout(600)  # It may download packages.
async def test_the_tarball_installs_and_its_documented_examples_compile_and_run(
    tmp_path, programs, hub, team, agent, approver
):
    project = installed_project(tmp_path)
    installed = {path.name for path in project.glob("node_modules/[!.]*")}
    assert installed == {"holdhub-client", "graphql-ws", "graphql"}
    types = {"types.ts": (client_js.FOLDER / "tests/types.ts").read_text()}
    compile_in(project, types, exactOptionalPropertyTypes=True)  # As `tsc --init` sets it.

    install_packages(client_js.SDKS)
    for package in ("ai", "@openai", "zod", "@types"):
        (project / "node_modules" / package).symlink_to(client_js.SDKS / "node_modules" / package)
    compile_in(project, {"no-dom.ts": 'export * from "holdhub-client";'}, lib=["es2023"], types=["node"])
    files = {"sdk-types.ts": (client_js.SDKS / "types.ts").read_text()}
    for number, code in enumerate(EXAMPLES):
        files[f"{number}.ts"] = "".join(model for name, model in MODELS.items() if name in code) + code
    compile_in(project, files, skipLibCheck=True, types=["node"])

    await team.policy(ALLOW_ALL)
    for number, (code, output) in enumerate(zip(EXAMPLES, OUTPUTS, strict=True)):
        program = await programs.start(node(f"{number}.js"), hub.url, agent.token, cwd=project)
        if "await ask(" in code:
            await approver.answer(*await approver.next_items(), "REPLY", option="eu")
        assert (await program.process.stdout.read()).decode().strip() == output
        assert await program.process.wait() == 0
