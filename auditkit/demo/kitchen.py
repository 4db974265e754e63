"""Larder's data. It lives in memory, so each start is a fresh kitchen."""

from dataclasses import dataclass, field

from mcp.server.mcpserver.exceptions import ToolError
from pydantic import BaseModel


class Recipe(BaseModel):
    recipe_id: str
    title: str
    servings: int
    grams: dict[str, float]


class Matches(BaseModel):
    recipes: list[Recipe]
    total: int
    limit: int


class Scaled(BaseModel):
    title: str
    servings: int
    grams: dict[str, float]


class ShoppingList(BaseModel):
    items: list[str]
    total: int


def _starter_recipes() -> dict[str, Recipe]:
    dishes = [
        ("Lentil soup", 4, {"red lentils": 250.0, "carrots": 200.0, "onion": 120.0}),
        ("Tomato pasta", 2, {"spaghetti": 200.0, "tomatoes": 400.0, "garlic": 10.0}),
        ("Pancakes", 3, {"flour": 200.0, "milk": 400.0, "eggs": 120.0}),
    ]
    return {
        f"R-{n}": Recipe(recipe_id=f"R-{n}", title=t, servings=s, grams=g) for n, (t, s, g) in enumerate(dishes, 101)
    }


@dataclass
class Kitchen:
    recipes: dict[str, Recipe] = field(default_factory=_starter_recipes)
    shopping: list[str] = field(default_factory=lambda: ["olive oil"])
    plan: dict[str, str] = field(default_factory=lambda: {"2027-01-04 dinner": "R-101"})
    outbox: list[tuple[str, list[str]]] = field(default_factory=list)

    def recipe(self, recipe_id: str) -> Recipe:
        if recipe_id not in self.recipes:
            raise ToolError(f"No recipe has the ID {recipe_id}. Get a recipe_id from search_recipes.")
        return self.recipes[recipe_id]
