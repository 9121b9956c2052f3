"""A streaming app as Chainlit's documentation teaches it. It runs in Chainlit's own environment.

Chainlit keeps its default settings and dependencies. The app has no sign-in, storage or tools, and leaves Markdown to
the browser.
"""

import os

import chainlit as cl
from openai import AsyncOpenAI

client = AsyncOpenAI(base_url=os.environ["MODEL_URL"], api_key="unused")


@cl.on_chat_start
def start() -> None:
    cl.user_session.set("history", [{"role": "system", "content": "You are a helpful assistant."}])


@cl.on_message
async def answer(message: cl.Message) -> None:
    history = cl.user_session.get("history")
    history.append({"role": "user", "content": message.content})
    reply = cl.Message(content="")
    async for part in await client.chat.completions.create(model="gpt-4.1", messages=history, stream=True):
        if token := part.choices[0].delta.content:
            await reply.stream_token(token)
    history.append({"role": "assistant", "content": reply.content})
    await reply.update()
