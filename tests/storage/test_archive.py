import io
import json
import pickle
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as npst

from mcframe.runtime.errors import InputError
from mcframe.storage.archive import read_archive, write_archive


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "kept"
    write_archive(path, "thing", 1, {"a": [1, "é"]}, {"x": np.arange(3.0)})
    return path


def repack(path, compression=zipfile.ZIP_STORED, **replaced):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, replaced.get(name.partition(".")[0], content))


@given(npst.arrays(npst.scalar_dtypes() | npst.unicode_string_dtypes(), npst.array_shapes(min_dims=0, min_side=0)))
def test_any_plain_array_comes_back(tmp_path, array):
    write_archive(tmp_path / "kept", "thing", 2, {"n": np.int64(3)}, {"x": array, "a/b": array.T})
    version, header, arrays = read_archive(tmp_path / "kept", "thing", 2)
    assert (version, header) == (2, {"n": 3})
    np.testing.assert_array_equal(arrays["x"], array)
    np.testing.assert_array_equal(arrays["a/b"], array.T)
    assert arrays["x"].dtype == array.dtype.newbyteorder("=")
    assert arrays["x"].flags.writeable


def test_numpy_opens_it_without_pickle(path):
    with np.load(path, allow_pickle=False) as file:
        assert file["x"].tolist() == [0, 1, 2]
        assert json.loads(file["header.json"])["content"] == {"a": [1, "é"]}


def test_every_cut_is_called_a_truncation(path):
    whole = path.read_bytes()
    for size in range(len(whole)):
        path.write_bytes(whole[:size])
        with pytest.raises(InputError, match="is truncated"):
            read_archive(path, "thing", 1)


@pytest.mark.slow
def test_every_flipped_bit_is_called_damage(path):
    whole = path.read_bytes()
    for position in range(8 * len(whole)):
        flipped = bytearray(whole)
        flipped[position // 8] ^= 1 << position % 8
        path.write_bytes(flipped)
        with pytest.raises(InputError, match="is damaged"):
            read_archive(path, "thing", 1)


@pytest.mark.parametrize("shape", [(10**14,), (-1,), (-1, -3), (2,)])
def test_an_array_header_must_match_its_bytes(path, shape):
    member = io.BytesIO()
    np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": shape})
    repack(path, x=member.getvalue() + bytes(24))
    with pytest.raises(InputError, match=r"array 'x' claims shape .* but 24 are there"):
        read_archive(path, "thing", 1)


def test_object_arrays_are_neither_written_nor_read(path):
    objects = np.array([{}], dtype=object)
    with pytest.raises(TypeError, match="pickle"):
        write_archive(path, "thing", 1, {}, {"x": objects})
    member = io.BytesIO()
    np.save(member, objects)
    repack(path, x=member.getvalue())
    with pytest.raises(InputError, match="only plain arrays"):
        read_archive(path, "thing", 1)


def test_another_tools_zip_is_read_unless_it_is_compressed(path):
    repack(path)
    assert read_archive(path, "thing", 1)[2]["x"].tolist() == [0, 1, 2]
    repack(path, zipfile.ZIP_DEFLATED)
    with pytest.raises(InputError, match="compressed zip"):
        read_archive(path, "thing", 1)


def test_other_files_are_named_for_what_they_are(path):
    with pytest.raises(InputError, match="it holds a 'thing'"):
        read_archive(path, "model", 1)
    with pytest.raises(InputError, match="no thing file"):
        read_archive(path.with_name("absent"), "thing", 1)
    with pytest.raises(InputError, match="cannot be read"):
        read_archive(path.parent, "thing", 1)
    write_archive(path, "thing", 2, {}, {})
    with pytest.raises(InputError, match="format 2, and this mcframe reads up to format 1: upgrade"):
        read_archive(path, "thing", 1)
    path.write_bytes(pickle.dumps([1]))
    with pytest.raises(InputError, match="pickle"):
        read_archive(path, "thing", 1)


@given(st.binary(), st.sampled_from(["header", "x", None]))
def test_any_bytes_give_an_input_error(path, content, member):
    write_archive(path, "thing", 1, {}, {"x": np.arange(3.0)})
    if member:
        repack(path, **{member: content})
    else:
        path.write_bytes(content)
    with pytest.raises(InputError):
        read_archive(path, "thing", 1)
