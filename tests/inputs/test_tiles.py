"""The tiles that training draws from large photos."""

import collections

import numpy as np
import pytest

from object_detection.inputs import batches, tiles
from tests.inputs.test_augmentation import example
from tests.inputs.test_records import opened


def test_most_tiles_hold_an_object_and_boxes_stay_on_it():
    photo, kinds = example(50, 3, 6, 8), collections.Counter()
    for seed in range(200):
        tile = tiles.draw(photo, 20, np.random.default_rng(seed))
        kinds[tile.view.size, len(tile.objects)] += 1
        for box in tile.objects.boxes:
            rows, columns = np.nonzero(tile.image[..., 0])
            found = [rows.min(), columns.min(), rows.max() + 1, columns.max() + 1]
            assert box * np.tile(tile.size, 2) == pytest.approx(found, abs=1e-3)
    assert kinds[(20, 20), 1] > 130 and kinds[(20, 20), 0] > 10 and kinds[(60, 80), 1] > 10


@pytest.mark.parametrize(("side", "size"), [(70, (60, 70)), (500, (60, 80))])
def test_a_tile_is_no_larger_than_its_photo(side, size):
    assert tiles.draw(example(0, 0, 60, 80), side, np.random.default_rng(0)).view.size == size


@pytest.mark.parametrize("room", [tiles.POOL + 2, 10_000])
def test_a_photo_is_decoded_once_a_visit_in_bounded_memory(room):
    decoded, photo = [], example(0, 0, 5, 5)
    limit = room * photo.image.nbytes
    recent = tiles.RecentPhotos(lambda number: decoded.append(number) or photo, limit)
    for position in range(4800):
        recent.get(tiles.visit(position, position % tiles.POOL))
    assert len(set(decoded)) == len(decoded) <= 4800 // tiles.TILES_PER_VISIT + tiles.POOL
    assert set(range(4800 // tiles.TILES_PER_VISIT - tiles.POOL)) <= set(decoded)
    recent.get(0)
    assert decoded[-1] == 0


def test_tiles_and_their_mosaics_depend_only_on_the_seed_and_the_step(project):
    project.configure("data_augmentation_options { mosaic { probability: 0.5 } }")
    project.edit("image_resizer {", "image_resizer { tiling { size: 32 overlap: 8 }")
    pipeline, reader = opened(project)
    first, second = (
        batches.TrainingBatches(pipeline.detector, pipeline.message.train_config, reader, 4)
        for _ in range(2)
    )
    made = [first.after(1, step) for step in range(36)]
    assert len({place for batch in made for place in batch.places}) == 24
    assert (second.after(1, 23).images == made[23].images).all()
    assert (32, 32) in {first.augmented(1, position)[0].view.size for position in range(9)}
