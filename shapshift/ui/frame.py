"""What stands around every page: the server's background work, and finding the visitor's."""

import asyncio
import gc
import threading
import webbrowser
from collections.abc import AsyncIterator
from concurrent.futures import wait
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import pyarrow as pa
import streamlit as st

from shapshift.home import ASSETS
from shapshift.ui.cookie import COOKIE, is_token, new_token
from shapshift.ui.opening import OPENING
from shapshift.ui.visitors import VISITORS

_SWEEP_SECONDS = 60
_WATCH_SECONDS = 600


@asynccontextmanager
async def lifespan(app: Any) -> AsyncIterator[None]:
    OPENING.begin()
    # An `st.App` opens no browser, and the settings hide Streamlit's own greeting.
    url = f"http://{st.get_option('server.address')}:{st.get_option('server.port')}"
    print(f"ShapShift is running. Stop it with Ctrl+C.\n\n  URL: {url}\n", flush=True)
    if not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    sweeper = asyncio.create_task(_sweep())
    yield
    sweeper.cancel()


async def _sweep() -> None:
    while True:
        await asyncio.sleep(min(_SWEEP_SECONDS, VISITORS.idle_seconds))
        await asyncio.to_thread(VISITORS.sweep)
        gc.collect()  # The settings switch off Streamlit's collection after every click.
        pa.default_memory_pool().release_unused()


def enter() -> None:
    """Style the page, wait for the opening work, and give the pages the visitor's workspace."""
    st.html(ASSETS / "style.css")
    OPENING.begin()
    if not OPENING.ready.done():
        place = st.empty()
        while wait([OPENING.ready], 0.2).not_done:
            place.progress(OPENING.fraction, OPENING.text)
        place.empty()
    cookie = st.context.cookies.get(COOKIE)
    st.session_state.setdefault("visitor", cookie if is_token(cookie) else new_token())
    token = st.session_state["visitor"]
    # Looked up on each use, so that an open tab does not keep expired work in memory.
    find = st.session_state["workspace"] = partial(VISITORS.workspace, token, OPENING.ready.result)
    opened = find().opened
    if st.session_state.setdefault("opened", opened) != opened:
        st.session_state["opened"] = opened
        st.toast("Your earlier work was cleared from the server.", duration="infinite")
    st.fragment(_redraw_if_cleared, run_every=min(_WATCH_SECONDS, VISITORS.idle_seconds))(token)


def _redraw_if_cleared(token: str) -> None:
    """An open tab would go on showing expired work, and its widgets would keep it in memory."""
    if token not in VISITORS:
        st.rerun()


def start_over() -> None:
    """Remove the visitor's data, model and results from the server."""
    VISITORS.forget(st.session_state["visitor"])
    del st.session_state["opened"]
