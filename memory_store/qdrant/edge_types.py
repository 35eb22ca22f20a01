"""Translation from qdrant-client's request types to Qdrant Edge's own."""

import math
from collections.abc import Mapping
from typing import Any

import qdrant_edge as edge
from qdrant_client import models


def to_config(params: models.CollectionParams) -> edge.EdgeConfig:
    assert isinstance(params.vectors, dict)
    return edge.EdgeConfig(
        vectors={
            # Cold, so that opening does not read in every user's vectors.
            name: edge.EdgeVectorParams(
                dense.size, getattr(edge.Distance, dense.distance.value), memory=edge.Memory.Cold
            )
            for name, dense in params.vectors.items()
        },
        sparse_vectors={
            name: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf if sparse.modifier else None)
            for name, sparse in (params.sparse_vectors or {}).items()
        },
    )


def to_index(schema: str | Mapping[str, Any]) -> Any:
    """From a payload index's schema as JSON."""
    if isinstance(schema, str):
        return getattr(edge.PayloadSchemaType, schema.capitalize())
    return edge.KeywordIndexParams(is_tenant=True) if schema.get("is_tenant") else to_index(schema["type"])


def to_point(point: models.PointStruct, params: models.CollectionParams) -> edge.Point:
    """Validates too: Edge accepts NaN, and replays a rejected upsert after a crash, destroying the point."""
    assert isinstance(params.vectors, dict)
    vectors: dict[str, Any] = point.vector if isinstance(point.vector, dict) else {"": point.vector}
    for name, vector in vectors.items():
        sparse = isinstance(vector, models.SparseVector)
        if name not in ((params.sparse_vectors or {}) if sparse else params.vectors):
            raise ValueError(f"The collection has no vector named {name!r}.")
        if not sparse and len(vector) != params.vectors[name].size:
            raise ValueError(f"The vector has {len(vector)} dimensions, not {params.vectors[name].size}.")
        if not math.isfinite(sum(vector.values if sparse else vector)):
            raise ValueError("The vector holds NaN or infinity.")
    return edge.Point(point.id, {name: _vector(vector) for name, vector in vectors.items()}, point.payload)


def from_vectors(vectors: Any) -> Any:
    if not isinstance(vectors, dict):
        return vectors
    return {
        name: models.SparseVector(indices=v.indices, values=v.values) if isinstance(v, edge.SparseVector) else v
        for name, v in vectors.items()
    }


def to_request(request: models.QueryRequest) -> edge.QueryRequest:
    return edge.QueryRequest(
        **_search(request),
        offset=request.offset,
        with_payload=to_selector(request.with_payload),
        with_vector=request.with_vector or False,
    )


def to_selector(with_payload: Any) -> Any:
    match with_payload:
        case models.PayloadSelectorInclude():
            return edge.PayloadSelector.Include(with_payload.include)
        case models.PayloadSelectorExclude():
            return edge.PayloadSelector.Exclude(with_payload.exclude)
    return with_payload or False


def to_order(order: str | models.OrderBy) -> edge.OrderBy:
    if isinstance(order, str):
        return edge.OrderBy(order)
    return edge.OrderBy(order.key, edge.Direction.Desc if order.direction == models.Direction.DESC else None)


def to_filter(where: models.Filter) -> edge.Filter:
    if where.min_should:
        raise _unsupported(where.min_should)
    must, should, must_not = (
        [_condition(condition) for condition in _listed(clause)] or None
        for clause in (where.must, where.should, where.must_not)
    )
    return edge.Filter(must=must, should=should, must_not=must_not)


def _search(request: models.QueryRequest | models.Prefetch) -> dict[str, Any]:
    return {
        "limit": 10 if request.limit is None else request.limit,
        "query": _query(request.query, request.using),
        "prefetches": [edge.Prefetch(**_search(inner)) for inner in _listed(request.prefetch)],
        "filter": request.filter and to_filter(request.filter),
        "score_threshold": request.score_threshold,
        "params": request.params and _params(request.params),
    }


def _params(params: models.SearchParams) -> edge.SearchParams:
    idf = edge.IdfParams(to_filter(params.idf.corpus)) if isinstance(params.idf, models.IdfCorpusParams) else None
    return edge.SearchParams(hnsw_ef=params.hnsw_ef, exact=bool(params.exact), idf=idf)


def _query(query: Any, using: str | None) -> Any:
    match query:
        case None:
            return None
        case list() | models.SparseVector():
            return edge.Query.Nearest(_vector(query), using)
        case models.NearestQuery(mmr=models.Mmr() as mmr):
            diversity = 0.5 if mmr.diversity is None else mmr.diversity
            return edge.Mmr(_vector(query.nearest), 1 - diversity, mmr.candidates_limit or 100, using)
        case models.NearestQuery():
            return _query(query.nearest, using)
        case models.FusionQuery():
            return edge.Fusion.Rrf(k=2) if query.fusion == models.Fusion.RRF else edge.Fusion.Dbsf()
        case models.OrderByQuery():
            return to_order(query.order_by)
    raise _unsupported(query)


def _vector(vector: Any) -> Any:
    return edge.SparseVector(vector.indices, vector.values) if isinstance(vector, models.SparseVector) else vector


def _condition(condition: Any) -> Any:
    match condition:
        case models.Filter():
            return to_filter(condition)
        case models.HasIdCondition():
            return edge.HasIdCondition(set(condition.has_id))
        case models.IsEmptyCondition():
            return edge.IsEmptyCondition(condition.is_empty.key)
        case models.FieldCondition(match=models.MatchValue(value=value), range=None):
            return edge.FieldCondition(condition.key, match=edge.MatchValue(value))
        case models.FieldCondition(match=models.MatchAny(any=values), range=None):
            return edge.FieldCondition(condition.key, match=edge.MatchAny(values))
        case models.FieldCondition(match=None, range=models.Range() as bounds):
            return edge.FieldCondition(condition.key, range=edge.RangeFloat(**bounds.model_dump()))
        case models.FieldCondition(match=None, range=models.DatetimeRange() as times):
            return edge.FieldCondition(condition.key, range=edge.RangeDateTime(**times.model_dump(mode="json")))
    raise _unsupported(condition)


def _listed(clause: Any) -> list[Any]:
    return [] if clause is None else clause if isinstance(clause, list) else [clause]


def _unsupported(part: object) -> NotImplementedError:
    return NotImplementedError(f"The embedded store does not support {part!r}; use a Qdrant server.")
