# The whole public API.
from stylebench.api.evaluate import evaluate as evaluate
from stylebench.api.external import evaluate_policy as evaluate_policy
from stylebench.api.imitate import imitate as imitate
from stylebench.api.wrapper import StyleWrapper as StyleWrapper
from stylebench.criteria.criterion import Criterion as Criterion
from stylebench.data.dataset import Dataset as Dataset
from stylebench.errors import StylebenchError as StylebenchError
from stylebench.generation.annotate import annotate as annotate
from stylebench.generation.generate import generate as generate
from stylebench.generation.generate import load_dataset as load_dataset
from stylebench.methods.policy import Policy as Policy
from stylebench.methods.policy import load_policy as load_policy
from stylebench.methods.state_only.imitator import load_imitator as load_imitator
from stylebench.methods.weighted.algorithm import Algorithm as Algorithm
from stylebench.methods.weighted.algorithm import Samples as Samples
from stylebench.report.leaderboard import leaderboard as leaderboard
from stylebench.trajectory import Trajectory as Trajectory
