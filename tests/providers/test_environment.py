from chatapp.providers.discovery import OPENAI_MODELS
from chatapp.providers.environment import adopt_environment
from chatapp.providers.models import ChatModel


def names():
    return {model.name for model in ChatModel.objects.all()}


def test_guessed_models_give_way_once_the_provider_lists_others(transactional_db, provider, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", provider.api_key)
    monkeypatch.setenv("OPENAI_BASE_URL", provider.base_url)
    for listed, offered in [([], OPENAI_MODELS), (["gpt-4.1"], OPENAI_MODELS), (["qwen"], ["qwen"]), (["x"], ["qwen"])]:
        provider.models = listed
        adopt_environment()
        assert names() == set(offered), listed
