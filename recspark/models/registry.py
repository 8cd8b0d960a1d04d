"""Every model, by the words that name it on the command line."""

from recspark.models.base import Model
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

_ALL: tuple[type[Model], ...] = (
    Hybrid,
    TagScore,
    Graph,
    Genre,
    Content,
    Popular,
    Trending,
    SimilarTags,
    SimilarItems,
    BoughtTogether,
    LearnedSuggester,
    RecencySuggester,
    MixSuggester,
    GraphSuggester,
    Describe,
)
MODELS = {model.command: model for model in _ALL}
