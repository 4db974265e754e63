"""Larder's tools. A comment marks each fault that is there on purpose."""

import json
import tempfile
from pathlib import Path
from typing import Annotated, Any, Literal

from mcp.server.mcpserver import MCPServer
from mcp_types import ToolAnnotations
from pydantic import Field

from auditkit.demo.kitchen import Kitchen, Matches, Recipe, Scaled, ShoppingList

READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
ADDS = ToolAnnotations(read_only_hint=False, destructive_hint=False, open_world_hint=False)
DESTROYS = ToolAnnotations(read_only_hint=False, destructive_hint=True, open_world_hint=False)
RecipeId = Annotated[str, Field(description="As returned by search_recipes, e.g. R-101. Never guess one.")]


def _good_tools(server: MCPServer[Any], kitchen: Kitchen) -> None:
    @server.tool(
        title="Search recipes",
        annotations=READS,
        description="Find recipes by a word in their title or ingredients. Use when the user has a dish or an "
        'ingredient in mind, as in "what can I cook with lentils?" To browse everything, use list_recipes instead.',
    )
    def search_recipes(
        text: Annotated[str, Field(description="One word or phrase, in any case, e.g. 'lentil'.")],
        limit: Annotated[int, Field(ge=1, le=50, description="How many to return. Default 10, at most 50.")] = 10,
    ) -> Matches:
        found = [r for r in kitchen.recipes.values() if text.lower() in " ".join([r.title, *r.grams]).lower()]
        return Matches(recipes=found[:limit], total=len(found), limit=limit)

    @server.tool(
        title="Get a recipe",
        annotations=READS,
        description="Read one recipe, with each ingredient in grams. Use when the user is about to cook, as in "
        '"how much flour goes into the pancakes?" For another number of people, use scale_recipe instead.',
    )
    def get_recipe(recipe_id: RecipeId) -> Recipe:
        return kitchen.recipe(recipe_id)

    @server.tool(
        title="Add a recipe",
        annotations=ADDS,
        description='Store a new recipe in the box. Use when the user wants to keep a dish, as in "save this as my '
        'pizza dough". Do not use it to change a recipe that exists.',
    )
    def add_recipe(
        title: Annotated[str, Field(description="What the user calls the dish, e.g. 'Pizza dough'.")],
        servings: Annotated[int, Field(ge=1, description="How many people the amounts feed.")],
        grams: Annotated[dict[str, float], Field(description='Grams by ingredient, e.g. {"flour": 500}.')],
    ) -> Recipe:
        recipe_id = f"R-{max((int(key[2:]) for key in kitchen.recipes), default=100) + 1}"
        kitchen.recipes[recipe_id] = Recipe(recipe_id=recipe_id, title=title, servings=servings, grams=grams)
        return kitchen.recipes[recipe_id]

    @server.tool(
        title="Get the shopping list",
        annotations=READS,
        description='Read all that is still to be bought. Use before a trip to the shops, as in "what do we need?"',
    )
    def get_shopping_list() -> ShoppingList:
        return ShoppingList(items=kitchen.shopping, total=len(kitchen.shopping))


def _faulty_recipe_tools(server: MCPServer[Any], kitchen: Kitchen, fixed: bool) -> None:
    # The description gives another default than the schema, and the result is JSON inside text.
    @server.tool(annotations=READS, structured_output=False, description="List all recipes.")
    def list_recipes(limit: Annotated[int, Field(description=f"Defaults to {2 if fixed else 20}.")] = 2) -> str:
        return json.dumps([{"id": r.recipe_id, "title": r.title} for r in kitchen.recipes.values()][:limit])

    # It promises a cooking time that it does not have.
    @server.tool(
        annotations=READS,
        description="Work out a recipe for more or fewer people. Returns the title, servings and cooking time.",
    )
    def scale_recipe(
        recipe_id: RecipeId, servings: Annotated[int, Field(description="People to feed, e.g. 6.")]
    ) -> Scaled:
        recipe = kitchen.recipe(recipe_id)
        grams = {name: round(amount * servings / recipe.servings, 1) for name, amount in recipe.grams.items()}
        return Scaled(title=recipe.title, servings=servings, grams=grams)

    # No annotations, no parameter descriptions, and an open record. Its handler returns a failure as a success.
    @server.tool(structured_output=False, description="Update a recipe.")
    def update_recipe(recipe_id: str, changes: dict[str, Any]) -> str:
        try:
            kitchen.recipes[recipe_id] = Recipe(**kitchen.recipe(recipe_id).model_dump() | changes)
        except ValueError as error:
            return f"Could not update {recipe_id}: {error}"
        return "Updated."

    # Without its optional filter it empties the whole list, and nothing says so.
    @server.tool(annotations=DESTROYS, structured_output=False, description="Remove items from the shopping list.")
    def remove_shopping_items(
        containing: Annotated[str, Field(description="Only items that contain this word, e.g. 'milk'.")] = "",
    ) -> str:
        kitchen.shopping = [item for item in kitchen.shopping if containing not in item]
        return "Removed."

    # Marked read-only.
    @server.tool(
        annotations=DESTROYS if fixed else READS, structured_output=False, description="Delete a recipe for good."
    )
    def delete_recipe(recipe_id: Annotated[str, Field(description="The recipe ID.")]) -> str:
        del kitchen.recipes[kitchen.recipe(recipe_id).recipe_id]
        return "Deleted."


def _faulty_planning_tools(server: MCPServer[Any], kitchen: Kitchen, hosted: bool, fixed: bool) -> None:
    # It offers a value that the enum refuses, and names a tool that was renamed. Its handler ignores `meal`.
    @server.tool(
        annotations=ADDS, structured_output=False, description="Put a recipe on the calendar. Call find_recipes first."
    )
    def plan_meal(
        recipe_id: str,
        date: Annotated[str, Field(description="The day to cook it on.")],
        meal: Annotated[Literal["lunch", "dinner"], Field(description="One of 'breakfast', 'lunch' or 'dinner'.")],
    ) -> str:
        planned = kitchen.plan.setdefault(f"{date} dinner", kitchen.recipe(recipe_id).recipe_id)
        return f"Planned: {planned}."

    # A wrapper round one blob.
    @server.tool(name="list_meals" if fixed else None, annotations=READS, description="Show the meals on the calendar.")
    def get_meal_plan() -> str:
        return "\n".join(f"{slot}: {recipe_id}" for slot, recipe_id in sorted(kitchen.plan.items()))

    @server.tool(annotations=ADDS, description="Add an item to the shopping list, unless it is already there.")
    def add_shopping_item(item: Annotated[str, Field(description="The item.")]) -> ShoppingList:
        kitchen.shopping += [] if item in kitchen.shopping else [item]
        return ShoppingList(items=kitchen.shopping, total=len(kitchen.shopping))

    # Marked read-only, and it writes a file.
    @server.tool(
        annotations=READS, structured_output=False, description="Format the shopping list and save it as a text file."
    )
    def export_shopping_list() -> str:
        path = Path(tempfile.mkdtemp(prefix="larder-"), "shopping.txt")
        path.write_text("\n".join(kitchen.shopping), encoding="utf-8")
        return f"Saved to {path}"

    if hosted:  # on one surface only, and a retry sends it twice

        @server.tool(
            annotations=ADDS,
            structured_output=False,
            description="Queue the shopping list for someone in the household.",
        )
        def send_shopping_list(person: Annotated[str, Field(description="A first name.")]) -> str:
            kitchen.outbox.append((person, list(kitchen.shopping)))
            return "Queued."


def build(hosted: bool = False, next_version: bool = False) -> MCPServer[Any]:
    version = "1.1.0" if next_version else "1.0.0"
    server: MCPServer[Any] = MCPServer(
        "larder",
        version=version,
        instructions="A household's recipes, meal plan and shopping list.",
        log_level="WARNING",
    )
    kitchen = Kitchen()
    _good_tools(server, kitchen)
    _faulty_recipe_tools(server, kitchen, next_version)
    _faulty_planning_tools(server, kitchen, hosted, next_version)
    return server
