; TypeScript's and JavaScript's syntax in the neutral terms of syntax.py, with the forms that compilers write.

[(comment) (type_annotation) (type_arguments) (interface_declaration) (type_alias_declaration) (import_statement)
 (empty_statement) (hash_bang_line) (regex)] @is.nothing
[(identifier) (shorthand_property_identifier) (shorthand_property_identifier_pattern) (type_identifier)] @is.name
(this) @is.this
(super) @is.super
((identifier) @is.escape (#eq? @is.escape "arguments"))
[(string) (template_string)] @is.string
(string [(string_fragment) (escape_sequence)] @piece) @is.string
(template_string [(string_fragment) (escape_sequence)] @piece) @is.string
(template_string (template_substitution (_) @piece)) @is.string
[(number) (true) (false) (null) (undefined) (unary_expression operator: ["-" "void"] argument: (number))] @is.constant
[(array) (array_pattern)] @is.list
[(object) (object_pattern)] @is.object
(pair key: (_) @key value: (_) @value) @is.pair
(pair key: (computed_property_name (_) @computed)) @is.pair
(pair_pattern key: (_) @key value: (_) @value) @is.pair
(pair_pattern key: (computed_property_name (_) @computed)) @is.pair
[(spread_element) (rest_pattern)] @is.spread
(as_expression . (_) @value) @is.same
(satisfies_expression . (_) @value) @is.same
(parenthesized_expression (sequence_expression . (number) . (_) @value .)) @is.same
(yield_expression) @is.use
(unary_expression operator: ["delete" "typeof"]) @is.use

(member_expression object: (_) @object property: (_) @key) @is.member
(subscript_expression object: (_) @object index: (_) @computed) @is.member
(call_expression function: (_) @callee arguments: (arguments) @arguments) @is.call
(new_expression constructor: (_) @callee) @is.call
(new_expression arguments: (_) @arguments) @is.call
; A tag binds or quotes what the template holds.
(call_expression function: (_) @callee arguments: (template_string) @bound) @is.call

(binary_expression left: (_) @left operator: _ @operator right: (_) @right) @is.binary
(unary_expression operator: "!" argument: (_) @value) @is.not
(ternary_expression condition: (_) @condition consequence: (_) @then alternative: (_) @otherwise) @is.if

(variable_declarator name: (_) @target) @is.declare
(variable_declarator value: (_) @value) @is.declare
(lexical_declaration (variable_declarator name: (identifier) @local) @is.declare)
(assignment_expression left: (_) @target right: (_) @value) @is.assign
(assignment_expression left: (member_expression object: (this) property: (_) @member)) @is.assign
(augmented_assignment_expression left: (_) @target operator: _ @operator right: (_) @value) @is.assign
(update_expression argument: (_) @target operator: _ @operator) @is.assign
(public_field_definition name: (_) @member value: (_) @value) @is.declare
(enum_assignment name: (_) @member value: (_) @value) @is.declare

(function_declaration name: (_) @name parameters: (_) @parameters body: (_) @body) @is.function
(generator_function_declaration name: (_) @name parameters: (_) @parameters body: (_) @body) @is.function
(function_expression parameters: (_) @parameters body: (_) @body) @is.function
(generator_function parameters: (_) @parameters body: (_) @body) @is.function
(method_definition name: (_) @key parameters: (_) @parameters body: (_) @body) @is.function
(class_body (method_definition name: (_) @member) @is.function)
((class_body (decorator (_) @decorator) . [(decorator) (comment)]* . (method_definition) @is.function)
  (#match? @decorator "^[\\w.]*[tT]ool\\b"))
(method_definition "get" @getter) @is.function
(arrow_function body: (statement_block) @body) @is.function
(arrow_function body: (expression) @result) @is.function
(arrow_function parameters: (_) @parameters) @is.function
(arrow_function parameter: (_) @parameter) @is.function
(required_parameter pattern: (_) @target) @is.parameter
(required_parameter value: (_) @default) @is.parameter
(required_parameter type: (type_annotation (type_identifier) @type)) @is.parameter
(required_parameter [(accessibility_modifier) "readonly"] pattern: (_) @member) @is.parameter
(optional_parameter pattern: (_) @target) @is.parameter
(assignment_pattern left: (_) @target right: (_) @default) @is.parameter
(object_assignment_pattern left: (_) @target right: (_) @default) @is.parameter

(class_declaration name: (_) @name) @is.class
(abstract_class_declaration name: (_) @name) @is.class
(enum_declaration name: (_) @name) @is.class
(class body: (_)) @is.class
(_ (class_heritage (extends_clause value: (_) @base))) @is.class
; An enum, as tsc writes it.
(call_expression
  function: (parenthesized_expression (function_expression parameters: (formal_parameters . (_) @name .)))
  arguments: (arguments . [(binary_expression) (assignment_expression)] .)) @is.class
(function_expression body: (statement_block (expression_statement
  (assignment_expression left: (subscript_expression index: (string (string_fragment) @member)) right: (string)) @is.assign)))

[(program) (statement_block) (lexical_declaration) (variable_declaration) (export_statement)] @is.block
(if_statement condition: (_) @condition consequence: (_) @then) @is.if
(if_statement alternative: (else_clause (statement) @otherwise)) @is.if
(switch_statement value: (_) @subject body: (switch_body [(switch_case) (switch_default)] @case)) @is.switch
(switch_case value: (_) @test ":" @falls) @is.case
(switch_case ":" (_) @body) @is.case
(switch_default ":" @falls) @is.case
(switch_default (_) @body) @is.case
(for_in_statement left: (_) @target right: (_) @source body: (_) @body) @is.loop
(for_statement body: (_) @body) @is.loop
(while_statement body: (_) @body) @is.loop
(do_statement body: (_) @body) @is.loop
(try_statement body: (_) @body) @is.try
(try_statement finalizer: (_) @finally) @is.try
(catch_clause body: (_) @body) @is.catch
(catch_clause parameter: (_) @caught) @is.catch
(return_statement) @is.return
(throw_statement) @is.throw
[(break_statement) (continue_statement)] @is.break

(import_statement (import_clause (identifier) @name @default) @is.import source: (string (_) @module))
(import_statement (import_clause (namespace_import (identifier) @name) @is.import) source: (string (_) @module))
(import_statement (import_clause (named_imports (import_specifier name: (_) @key @name !alias) @is.import)) source: (string (_) @module))
(import_statement (import_clause (named_imports (import_specifier name: (_) @key alias: (_) @name) @is.import)) source: (string (_) @module))
((call_expression function: (_) @_name arguments: (arguments . (string (_) @module) .)) @is.import
  (#any-of? @_name "require" "import"))
(export_statement (export_clause (export_specifier name: (_) @value alias: (_) @export) @is.same) !source)
(export_statement (export_clause (export_specifier name: (_) @key @export !alias) @is.import) source: (string (_) @module))
(export_statement (export_clause (export_specifier name: (_) @key alias: (_) @export) @is.import) source: (string (_) @module))
(export_statement (namespace_export (_) @export) @is.import source: (string (_) @module))
(export_statement "*" source: (string (_) @module)) @is.star
(export_statement "default" @export [value: (_) declaration: (_)] @value) @is.same
((assignment_expression left: (member_expression object: (_) @_name property: (_) @export)
  right: [(identifier) (arrow_function) (function_expression) (object) (array) (string) (call_expression) (new_expression) (class)])
  @is.assign (#any-of? @_name "exports" "module.exports"))
((call_expression function: (_) @_name arguments: (arguments . (call_expression arguments: (arguments (string (_) @module)))))
  @is.star (#match? @_name "__exportStar$"))
((call_expression function: (_) @_name arguments: (arguments . (_) @value))
  @is.same (#match? @_name "(__importDefault|__importStar|__toESM|^__name|^Object.freeze|^Promise.resolve)$"))
((call_expression function: (_) @_name arguments: (arguments . (identifier) . (string (_) @export) .
  (object (pair value: (function_expression body: (statement_block (return_statement (_) @value)))))))
  @is.same (#eq? @_name "Object.defineProperty"))
