"""`dream semantic`."""

import click

from dream.cli.terminal import show


@click.command()
@click.option("--download", is_flag=True, help="Fetch the model, 23 MB, from the Hugging Face hub.")
def semantic(download: bool) -> None:
    """Check or fetch the model that finds paraphrased duplicates.

    It needs the `semantic` extra. No other command downloads anything.
    """
    from dream.analyze import embeddings

    if download:
        embeddings.download()
    if embeddings.is_ready():
        embeddings.embed(["A trial."])
        show(f"On, with the model in {embeddings.model_folder()}. Delete that folder to turn it off.")
    else:
        install = "" if embeddings.is_installed() else "install dream with its `semantic` extra and "
        show(f"Off. To turn it on, {install}run `dream semantic --download`.")
