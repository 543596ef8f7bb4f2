import pandas as pd

from lbsn_core.evaluation.reports import Report


def test_text_is_left_aligned_and_keeps_numeric_strings():
    cells = pd.DataFrame({"ridge": ["1e-05", "10.0"], "P": ["0.500 ★", ""], "Fit (s)": "0.10"})
    assert Report("Heading", cells, "Caption").format_text().split("\n") == [
        "Heading",
        "",
        "ridge  P        Fit (s)",
        "1e-05  0.500 ★  0.10",
        "10.0            0.10",
        "",
        "Caption",
        "",
    ]


def test_latex_escapes_text_and_bolds_the_best():
    cells = pd.DataFrame({"a_1": [r"a_b \input{x}", "0.10"], "10%": ["0.5 ± 0.1 ★", ""]})
    latex = Report("", cells, "80% & more").format_latex()
    lines = latex.splitlines()
    assert lines[lines.index(r"\begin{tabular}{ll}") + 1 : -2] == [
        r"\toprule",
        r"a\_1 & 10\% \\",
        r"\midrule",
        r"a\_b \textbackslash{}input\{x\} & \textbf{0.5 $\pm$ 0.1 $\star$} \\",
        r"0.10 &  \\",
        r"\bottomrule",
    ]
    assert r"\caption{80\% \& more}" in lines
    assert r"\linewidth" in latex and latex.count("{") == latex.count("}")
