"""Presidio's analyzer at `/analyze`. Its package has the engine and the request's format, but no server."""

import sys

import uvicorn
from presidio_analyzer import AnalyzerEngine, AnalyzerRequest
from presidio_analyzer.nlp_engine import SpacyNlpEngine
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route

engine = AnalyzerEngine(nlp_engine=SpacyNlpEngine([{"lang_code": "en", "model_name": sys.argv[1]}]))


async def analyze(request: Request) -> JSONResponse:
    asked = AnalyzerRequest(await request.json())
    if not asked.text or not asked.language:
        return JSONResponse({"error": "the request needs a text and a language"}, 500)
    found = engine.analyze(asked.text, asked.language, asked.entities, score_threshold=asked.score_threshold)
    return JSONResponse([result.to_dict() | {"analysis_explanation": None} for result in found])


uvicorn.run(Starlette(routes=[Route("/analyze", analyze, methods=["POST"])]), host="127.0.0.1", port=0)
