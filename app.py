"""The dashboard: `streamlit run app.py`."""

import streamlit as st
from starlette.middleware import Middleware

from shapshift.errors import ShapShiftError
from shapshift.home import ASSETS
from shapshift.ui.components import show_error
from shapshift.ui.cookie import VisitorCookie
from shapshift.ui.frame import enter, lifespan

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
    st.logo(str(ASSETS / "logo.svg"))
    pages = [
        st.Page(
            f"pages/{name}.py",
            title=name.title(),
            icon=f":material/{icon}:",
            default=name == "explanation",
        )
        for name, icon in PAGES.items()
    ]
    page = st.navigation(pages, position="top")
    st.set_page_config(page_title=f"{page.title} · ShapShift")
    try:
        enter()
        page.run()
    except ShapShiftError as error:
        show_error(error)


app = st.App(main, lifespan=lifespan, middleware=[Middleware(VisitorCookie)])
