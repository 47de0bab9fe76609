import warnings

from mgn.cli.warning_lines import warnings_as_lines


def test_ours_are_one_line_and_torchs_about_pyg_is_left_out(capsys):
    with warnings_as_lines():
        warnings.warn("`torch.jit.script` is deprecated. Please switch.", FutureWarning, stacklevel=1)
        warnings.warn("a scene has no objects", stacklevel=1)
    assert capsys.readouterr().err == "Warning: a scene has no objects\n"
