"""The public names, which `import recspark` offers."""

from recspark.errors import RecsparkError
from recspark.evaluation.evaluate import Evaluation
from recspark.models.bought_together import BoughtTogether
from recspark.models.content import Content
from recspark.models.describe import Describe
from recspark.models.genre import Genre
from recspark.models.graph import Graph
from recspark.models.hybrid.model import Hybrid
from recspark.models.popular import Popular
from recspark.models.similar_items import SimilarItems
from recspark.models.similar_tags import SimilarTags
from recspark.models.suggest.folkrank import GraphSuggester
from recspark.models.suggest.learned import LearnedSuggester
from recspark.models.suggest.mix import MixSuggester
from recspark.models.suggest.recency import RecencySuggester
from recspark.models.tag_score import TagScore
from recspark.models.trending import Trending
from recspark.publish.consumers import read_table
from recspark.publish.saved_models import load_model, save_model
from recspark.settings import Resources

__all__ = [
    "BoughtTogether",
    "Content",
    "Describe",
    "Evaluation",
    "Genre",
    "Graph",
    "GraphSuggester",
    "Hybrid",
    "LearnedSuggester",
    "MixSuggester",
    "Popular",
    "RecencySuggester",
    "RecsparkError",
    "Resources",
    "SimilarItems",
    "SimilarTags",
    "TagScore",
    "Trending",
    "load_model",
    "read_table",
    "save_model",
]
