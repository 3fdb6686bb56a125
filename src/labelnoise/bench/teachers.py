"""Finds the one teacher that decides a dataset's instance-dependent noise."""

from pathlib import Path

from labelnoise.datasets.dataset import Dataset
from labelnoise.errors import UserError
from labelnoise.noise.teacher import Teacher, shipped_teacher, train_teacher
from labelnoise.store.store import Store


def teacher_for(dataset: Dataset, database: Path, *, may_train: bool = True) -> Teacher:
    """The package's, else the database's, else a new one, which the database then keeps."""
    if teacher := shipped_teacher(dataset):
        return teacher
    if may_train or database.exists():
        with Store(database, create=may_train) as store:
            if stored := store.teacher(dataset.data_hash):
                return Teacher.from_bytes(stored)
            if may_train:
                return Teacher.from_bytes(store.save_teacher(dataset.data_hash, train_teacher(dataset).to_bytes()))
    raise UserError(
        f"Noise 'idn' on '{dataset.name}' needs a teacher, and shards that each trained their own would get different "
        f"labels. Run `bench fetch` for this grid first, so that they all find the same one in {database}."
    )
