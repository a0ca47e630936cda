from .evaluation import cross_validate as cross_validate
from .evaluation import score as score
from .fitting import Recipe as Recipe
from .fitting import fit_model as fit_model
from .manifest import Corpus as Corpus
from .manifest import read_manifest as read_manifest
