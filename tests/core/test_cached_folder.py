import shutil

from mtgauge.core.cache import cached_folder


def test_a_damaged_folder_is_made_again_and_a_copied_one_is_not(tmp_path):
    made = []

    def fill(draft):
        made.append(draft)
        (draft / "model.bin").write_bytes(b"weights")

    folder = cached_folder(tmp_path / "one", fill)
    copy = shutil.copytree(folder, tmp_path / "copy", copy_function=shutil.copyfile)
    assert (cached_folder(folder, fill), cached_folder(copy, fill), len(made)) == (
        folder,
        copy,
        1,
    )

    (copy / "model.bin").write_bytes(b"we\0\0hts")
    assert (cached_folder(copy, fill) / "model.bin").read_bytes() == b"weights"
    (folder / "model.bin").unlink()
    assert (cached_folder(folder, fill) / "model.bin").read_bytes() == b"weights"
