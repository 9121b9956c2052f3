"""What each kind of provider can do unless its admin says otherwise. What is not known to work is off."""

from dataclasses import dataclass
from typing import Literal

# Each is also a field of Provider, which overrides the kind, and a key of the apply file.
Ability = Literal[
    "honours_approvals",
    "store",
    "sse",
    "web_search",
    "code_interpreter",
    "image_generation",
    "files",
    "images",
    "pdfs",
    "reasoning_effort",
    "reasoning_summaries",
    "include",
]

# The label and the help text of each one's field.
ABILITIES: dict[Ability, tuple[str, str]] = {
    "honours_approvals": ("honours approvals", "Only a provider that waits for approval gets hosted servers."),
    "store": ("stores responses", "If not, Sayso sends the whole conversation with each request."),
    "sse": ("hosts SSE servers", "If not, a server on the older SSE transport goes direct."),
    "web_search": ("web search", "It runs the web_search tool."),
    "code_interpreter": ("code interpreter", "It runs the code_interpreter tool."),
    "image_generation": ("image generation", "It runs the image_generation tool."),
    "files": ("Files API", "It takes uploads at /files."),
    "images": ("images as input", "Its models read images."),
    "pdfs": ("PDFs as input", "Its models read PDF files."),
    "reasoning_effort": ("reasoning effort", "It takes reasoning.effort."),
    "reasoning_summaries": ("reasoning summaries", "It takes reasoning.summary."),
    "include": ("extra output", "It takes the include parameter."),
}

# Each is also a chat's option, a tool's `type` in requests, and a name in the rule fact `chat.tools`.
HOSTED_TOOLS: dict[Ability, str] = {
    "web_search": "Web search",
    "code_interpreter": "Code interpreter",
    "image_generation": "Image generation",
}


@dataclass(frozen=True)
class Kind:
    title: str
    base_url: str = ""  # {region} and {resource} are fields of Provider
    can: tuple[Ability, ...] = ()
    needs: tuple[str, ...] = ()  # the fields without which its usual address is of no use
    lists_models: bool = True
    hint: str = ""
    is_local: bool = False  # its models cost nothing
    refuses: tuple[str, ...] = ()  # this only saves a first refusal, from which Sayso would learn the same
    longest_reply: int | None = None  # in tokens
    listed_as: str = ""  # its id in the price list; without one, its address or the model's name decides


BUILTIN = "builtin"
BUILTIN_REPLY_TOKENS = 1024  # A small model can loop, and one reply holds up every other.
USER_DATA = "purpose user_data"
KINDS = {
    "openai": Kind("OpenAI", "https://api.openai.com/v1", tuple(ABILITIES), listed_as="openai"),
    "azure": Kind(
        "Azure OpenAI",
        "https://{resource}.openai.azure.com/openai/v1",
        tuple(ability for ability in ABILITIES if ability != "image_generation"),
        needs=("resource",),
        lists_models=False,  # a request names a deployment, not a model
        hint="Type the names of your deployments as the models.",
        refuses=(USER_DATA,),
        listed_as="azure",
    ),
    # OCI and Groq can host servers, but have not been seen to wait for approval, so they get none.
    "oci": Kind(
        "OCI Generative AI",
        "https://inference.generativeai.{region}.oci.oraclecloud.com/openai/v1",
        ("code_interpreter", "files", "images"),
        needs=("region", "project"),
        lists_models=False,
        hint="Use a Generative AI API key. Models have names such as openai.gpt-oss-120b.",
        listed_as="oci",
    ),
    "xai": Kind(
        "xAI",
        "https://api.x.ai/v1",
        ("store", "web_search", "images"),
        refuses=("previous_response_id", "search_context_size"),
        listed_as="x-ai",
    ),
    "groq": Kind("Groq", "https://api.groq.com/openai/v1", ("reasoning_effort",), listed_as="groq"),
    "openrouter": Kind("OpenRouter", "https://openrouter.ai/api/v1", ("reasoning_effort",), listed_as="openrouter"),
    "ollama": Kind("Ollama", "http://127.0.0.1:11434/v1", hint="It needs no key.", is_local=True),
    "lmstudio": Kind(
        "LM Studio",
        "http://127.0.0.1:1234/v1",
        ("store", "reasoning_effort"),
        hint="Start its local server first.",
        is_local=True,
    ),
    "llamacpp": Kind("llama.cpp", "http://127.0.0.1:8080/v1", hint="Start llama-server first.", is_local=True),
    BUILTIN: Kind(
        "Built-in model",
        hint="A small model that runs on this machine. It downloads 2.5 to 3.4 GB, once.",
        is_local=True,
        longest_reply=BUILTIN_REPLY_TOKENS,
    ),
    "compatible": Kind(
        "Another compatible server",
        can=("store", "sse", "images"),
        needs=("base_url",),
        hint="Any server that speaks the OpenAI Responses API.",
    ),
}
