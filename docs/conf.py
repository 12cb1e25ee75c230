"""Sphinx configuration."""

import gazegen

project = "gazegen"
copyright = "2027, the gazegen developers"
release = gazegen.__version__
extensions = [
    "sphinx.ext.autodoc",
    "sphinx.ext.autosummary",
    "numpydoc",
    "sphinx_gallery.gen_gallery",
]
exclude_patterns = ["_build"]
default_role = "py:obj"
html_theme = "furo"
html_title = "gazegen"
templates_path = ["_templates"]
autodoc_typehints = "none"
numpydoc_show_class_members = False
sphinx_gallery_conf = {
    "examples_dirs": "../examples",
    "gallery_dirs": "gallery",
    "within_subsection_order": "FileNameSortKey",
    "download_all_examples": False,
    "abort_on_example_error": True,
}


def _skip_plumbing(app, what, name, member, skip, options):
    """Leave out scikit-learn's routing and output methods, whose text links to its own manual."""
    plumbing = name in ("get_metadata_routing", "set_output") or name.endswith("_request")
    return True if plumbing else None


def setup(app):
    app.connect("autodoc-skip-member", _skip_plumbing)
