from exactprob.credal.generators import random_network as random_network
from exactprob.credal.generators import random_sets as random_sets
from exactprob.credal.network import Network as Network
from exactprob.credal.nodes import Node as Node
from exactprob.credal.sets import CredalSet as CredalSet
from exactprob.credal.variables import Variable as Variable
from exactprob.exact.errors import ExactProbError as ExactProbError
from exactprob.exact.errors import ImpossibleEvidenceError as ImpossibleEvidenceError
from exactprob.exact.errors import InputError as InputError
from exactprob.exact.errors import LimitError as LimitError
from exactprob.exact.errors import MissingExtraError as MissingExtraError
from exactprob.exact.progress import TimeLimitError as TimeLimitError
from exactprob.exact.values import Enclosure as Enclosure
from exactprob.exact.values import Value as Value

__version__: str
