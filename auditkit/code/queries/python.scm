; Python's syntax in the neutral terms of syntax.py.

[(comment) (type) (pass_statement) (line_continuation) (keyword_separator) (positional_separator)] @is.nothing
(identifier) @is.name
(string) @is.string
(string (string_content) @piece) @is.string
(string (interpolation expression: (_) @piece)) @is.string
(string (interpolation (format_specifier (format_expression) @piece))) @is.string
(concatenated_string (string) @piece) @is.string
[(integer) (float) (true) (false) (none) (unary_operator argument: (integer))] @is.constant
[(list) (tuple) (set) (expression_list) (pattern_list) (tuple_pattern) (list_pattern)] @is.list
(dictionary) @is.object
(pair key: (_) @computed value: (_) @value) @is.pair
(keyword_argument name: (_) @key value: (_) @value) @is.pair
[(list_splat) (list_splat_pattern)] @is.spread
[(dictionary_splat) (dictionary_splat_pattern)] @is.keywords

(attribute object: (_) @object attribute: (_) @key) @is.member
(subscript value: (_) @object . subscript: (_) @computed .) @is.member
(subscript value: (_) @object subscript: (slice . ":" . (_) @stop .)) @is.slice
(call function: (_) @callee arguments: (argument_list) @arguments) @is.call
(call function: (_) @callee arguments: (generator_expression) @argument) @is.call
((call function: (identifier) @_name) @is.super (#eq? @_name "super"))
((call function: (identifier) @_name) @is.escape (#any-of? @_name "locals" "vars" "globals"))
[(global_statement) (nonlocal_statement) (delete_statement)] @is.escape
[(yield) (assert_statement) (with_item)] @is.use

(binary_operator left: (_) @left operator: _ @operator right: (_) @right) @is.binary
(boolean_operator left: (_) @left operator: _ @operator right: (_) @right) @is.binary
(comparison_operator . (_) @left . operators: _ @operator . (_) @right .) @is.binary
(not_operator argument: (_) @value) @is.not
(conditional_expression . (_) @then . (_) @condition . (_) @otherwise .) @is.if

(assignment left: (_) @target) @is.declare
(assignment right: (_) @value) @is.declare
(assignment type: (type (_) @annotation)) @is.declare
((assignment left: (attribute object: (identifier) @_self attribute: (_) @member)) @is.declare (#eq? @_self "self"))
(named_expression name: (_) @target value: (_) @value) @is.declare
(with_item (as_pattern . (_) @value alias: (as_pattern_target (_) @target)) @is.declare)
(augmented_assignment left: (_) @target operator: _ @operator right: (_) @value) @is.assign

(function_definition name: (_) @name parameters: (_) @parameters body: (_) @body) @is.function
(function_definition return_type: (_) @returns) @is.function
(function_definition body: (block . (expression_statement . [(string) (concatenated_string)] @docstring .))) @is.function
(lambda body: (_) @result) @is.function
(lambda parameters: (_) @parameters) @is.function
(decorated_definition (decorator (_) @decorator) definition: (function_definition) @is.function)
(decorated_definition (decorator (_) @decorator) definition: (class_definition) @is.class)
(decorator) @is.nothing
(class_definition body: (block [
  (function_definition parameters: (parameters . (identifier) @receiver)) @is.function
  (decorated_definition (function_definition parameters: (parameters . (identifier) @receiver)) @is.function)
]) (#any-of? @receiver "self" "cls"))
(typed_parameter . (_) @target type: (type (_) @type @annotation)) @is.parameter
(default_parameter name: (_) @target value: (_) @default) @is.parameter
(typed_default_parameter name: (_) @target type: (type (_) @type @annotation) value: (_) @default) @is.parameter
(class_definition name: (_) @name) @is.class
(class_definition body: (block . (expression_statement . [(string) (concatenated_string)] @docstring .))) @is.class
(class_definition superclasses: (argument_list [(identifier) (attribute)] @base)) @is.class

[(module) (block) (with_statement) (with_clause) (finally_clause)] @is.block
(if_statement condition: (_) @condition consequence: (_) @then) @is.if
; To look for the key "error" is to catch a failure.
((if_statement condition: [
  (comparison_operator . (string (string_content) @_key) . "in" . (identifier) @caught .)
  (boolean_operator operator: "and" right: (comparison_operator . (string (string_content) @_key) . "in" . (identifier) @caught .))
  (call function: (attribute object: (identifier) @caught) arguments: (argument_list . (string (string_content) @_key) .))
]) @is.if (#eq? @_key "error"))
(if_statement (elif_clause) @further) @is.if
(if_statement (else_clause body: (_) @otherwise)) @is.if
(elif_clause condition: (_) @condition consequence: (_) @then) @is.if
(match_statement subject: (_) @subject body: (block (case_clause) @case)) @is.switch
(case_clause consequence: (_) @body) @is.case
(case_clause (case_pattern [(string) (integer) (dotted_name (_) (_)) (class_pattern) (dict_pattern) (list_pattern)] @test)) @is.case
(case_clause (case_pattern (union_pattern (_) @test))) @is.case
(case_clause guard: (_) @test) @is.case
(dotted_name (identifier) . (identifier)) @is.dotted
(for_statement left: (_) @target right: (_) @source body: (_) @body) @is.loop
(while_statement body: (_) @body) @is.loop
(list_comprehension body: (_) @body) @is.loop
(set_comprehension body: (_) @body) @is.loop
(dictionary_comprehension body: (_) @body) @is.loop
(generator_expression body: (_) @body) @is.loop
(for_in_clause left: (_) @target right: (_) @source) @is.loop
(try_statement body: (_) @body) @is.try
(try_statement (else_clause body: (_) @body)) @is.try
(try_statement (finally_clause) @finally) @is.try
(except_clause (block) @body) @is.catch
(except_clause (as_pattern alias: (as_pattern_target (_) @caught))) @is.catch
(return_statement) @is.return
(raise_statement) @is.throw
[(break_statement) (continue_statement)] @is.break

(import_statement name: (dotted_name . (identifier) @module @name) @is.import)
(import_statement name: (aliased_import name: (_) @module alias: (_) @name) @is.import)
(import_from_statement module_name: (_) @module name: (dotted_name (identifier) @key @name) @is.import)
(import_from_statement module_name: (_) @module name: (aliased_import name: (_) @key alias: (_) @name) @is.import)
(import_from_statement module_name: (_) @module (wildcard_import) @is.star)
[(import_statement) (import_from_statement) (future_import_statement)] @is.nothing
