"""The dashboard: `streamlit run app.py`."""

from functools import partial

import streamlit as st
from starlette.middleware import Middleware

from shapshift.errors import ShapShiftError
from shapshift.home import APP_HOME, ASSETS
from shapshift.ui.components import show_error
from shapshift.ui.cookie import COOKIE, VisitorCookie, is_token, new_token
from shapshift.ui.visitors import VISITORS

PAGES = {
    "data": "table",
    "model": "neurology",
    "explanation": "waterfall_chart",
    "trees": "account_tree",
    "checks": "fact_check",
    "features": "bar_chart",
    "timeline": "timeline",
    "report": "description",
}


def main() -> None:
    st.set_page_config(page_icon=str(ASSETS / "icon.svg"), layout="wide")
    st.logo(str(ASSETS / "icon.svg"))
    cookie = st.context.cookies.get(COOKIE)
    token = st.session_state.setdefault("visitor", cookie if is_token(cookie) else new_token())
    st.session_state["workspace"] = partial(VISITORS.workspace, token)
    pages = [
        st.Page(
            f"pages/{name}.py",
            title=name.title(),
            icon=f":material/{icon}:",
            default=name == "explanation",
        )
        for name, icon in PAGES.items()
        if (APP_HOME / "pages" / f"{name}.py").exists()
    ]
    try:
        st.navigation(pages, position="top").run()
    except ShapShiftError as error:
        show_error(error)


app = st.App(main, middleware=[Middleware(VisitorCookie)])
