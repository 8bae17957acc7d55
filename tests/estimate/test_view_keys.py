"""A view inherits the parts of its base's key that the client computes."""

import pytest

from tests.estimate.support import explained

VIEW = """
entities:
  post: {{count: 10, fields: {{kind: word, size: {{between: 1..9}}}}}}
patterns:
  of_kind: {{rate: 1, read: post, by: kind}}
layouts:
  only:
    posts: {{of: post, partition: {part}}}
    by_kind: {{of: post, from: posts, partition: kind}}
"""


@pytest.mark.parametrize("part", ["{constant: all}", "{hash: id, shards: 4}", "{bucket: size, every: 5}"])
def test_the_sample_of_a_view_has_the_computed_key_of_its_base(part, tmp_path):
    collections = explained(VIEW.format(part=part), tmp_path).layouts["only"].design.collections
    assert collections["by_kind"].sample == collections["posts"].sample
