"""What each kind of provider can do unless its admin says otherwise."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Kind:
    title: str
    base_url: str = ""
    honours_approvals: bool = False  # a provider that ignores `require_approval` would run tools unasked
    store: bool = False  # it can continue from `previous_response_id`
    hosts_sse: bool = True  # it can connect to a server on the legacy SSE transport


BUILTIN = "builtin"
KINDS = {
    "openai": Kind("OpenAI", "https://api.openai.com/v1", honours_approvals=True, store=True),
    "azure": Kind("Azure OpenAI", honours_approvals=True, store=True),
    "oci": Kind("OCI Generative AI", hosts_sse=False),
    "xai": Kind("xAI", "https://api.x.ai/v1", store=True),
    "groq": Kind("Groq", "https://api.groq.com/openai/v1"),
    "openrouter": Kind("OpenRouter", "https://openrouter.ai/api/v1"),
    "ollama": Kind("Ollama", "http://127.0.0.1:11434/v1"),
    "lmstudio": Kind("LM Studio", "http://127.0.0.1:1234/v1", store=True),
    "llamacpp": Kind("llama.cpp", "http://127.0.0.1:8080/v1"),
    BUILTIN: Kind("Built-in model"),
    "compatible": Kind("Another compatible server", store=True),
}
