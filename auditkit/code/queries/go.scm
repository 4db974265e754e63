; Go's syntax in the neutral terms of syntax.py.

[(comment) (import_declaration) (package_clause) (type_arguments) (map_type) (slice_type)] @is.nothing
[(identifier) (type_identifier) (package_identifier)] @is.name
[(interpreted_string_literal) (raw_string_literal)] @is.string
(interpreted_string_literal (_) @piece) @is.string
(raw_string_literal (_) @piece) @is.string
[(int_literal) (float_literal) (true) (false) (nil) (unary_expression operator: "-" operand: (int_literal))] @is.constant
(expression_list (_) . (_)) @is.list
(literal_value) @is.list
(literal_value (keyed_element)) @is.object
(composite_literal type: [(type_identifier) (qualified_type)] @type body: (_) @is.object)
(composite_literal body: (_) @value) @is.same
(keyed_element key: (_) @computed value: (_) @value) @is.pair
(keyed_element key: (literal_element (identifier) @key)) @is.pair
(composite_literal type: (map_type) body: (literal_value (keyed_element key: (_) @lookup) @is.pair))
(variadic_argument) @is.spread
(type_assertion_expression operand: (_) @value) @is.same
(type_conversion_expression operand: (_) @value) @is.same
(type_instantiation_expression type: (_) @value) @is.same
(generic_type type: (_) @value) @is.same
(unary_expression operator: "*") @is.use

(selector_expression operand: (_) @object field: (_) @key) @is.member
(qualified_type package: (_) @object name: (_) @key) @is.member
(index_expression operand: (_) @object index: (_) @computed) @is.member
(slice_expression operand: (_) @object !start end: (_) @stop) @is.slice
(call_expression function: (_) @callee arguments: (_) @arguments) @is.call
(call_expression type_arguments: (_) @type) @is.call
; With one argument, the call of a generic function reads like a conversion.
(type_conversion_expression type: (generic_type) @callee operand: (_) @argument) @is.call

(binary_expression left: (_) @left operator: _ @operator right: (_) @right) @is.binary
(unary_expression operator: "!" operand: (_) @value) @is.not

(short_var_declaration left: (_) @target right: (_) @value) @is.declare
(short_var_declaration left: (expression_list (identifier) @local)) @is.declare
(var_spec name: (_) @target) @is.declare
(var_spec value: (_) @value) @is.declare
(var_spec type: (_) @type) @is.declare
(const_spec name: (identifier) @target value: (_) @value) @is.declare
(assignment_statement left: (_) @target right: (_) @value) @is.assign
(assignment_statement operator: ["+=" "-=" "*=" "/=" "|=" "&="] @operator) @is.assign
; `_ = name` only quiets the compiler.
((assignment_statement left: (expression_list . (identifier) @_blank .) right: (expression_list . (identifier) .))
  @is.nothing (#eq? @_blank "_"))
(inc_statement (_) @target "++" @operator) @is.assign

(function_declaration name: (_) @name parameters: (_) @parameters body: (_) @body) @is.function
(func_literal parameters: (_) @parameters body: (_) @body) @is.function
(method_declaration name: (_) @member parameters: (_) @parameters body: (_) @body) @is.function
(method_declaration receiver: (parameter_list (parameter_declaration name: (_) @receiver))) @is.function
(method_declaration receiver: (parameter_list (parameter_declaration
  type: [(type_identifier) @owner (pointer_type (type_identifier) @owner)]))) @is.function
(_ result: (_) @returns body: (block)) @is.function
(_ result: (parameter_list (parameter_declaration name: (_) @named)) body: (block)) @is.function
(parameter_declaration type: (_) @type) @is.parameter
(parameter_declaration name: (_) @target) @is.parameter
(variadic_parameter_declaration name: (_) @value) @is.spread
(type_spec name: (_) @name type: (struct_type)) @is.class
(type_spec type: (struct_type (field_declaration_list (field_declaration !name type: (_) @base)))) @is.class
(field_declaration name: (_) @member type: (_) @type) @is.parameter
(field_declaration name: (_) tag: (_) @tag) @is.parameter

[(source_file) (block) (statement_list) (var_declaration) (var_spec_list) (const_declaration)] @is.block
(if_statement condition: (_) @condition consequence: (_) @then) @is.if
(if_statement initializer: (_) @first) @is.if
(if_statement alternative: (_) @otherwise) @is.if
((if_statement condition: (binary_expression left: (identifier) @caught operator: "!=" right: (nil))) @is.if
  (#match? @caught "^e$|^err|Err$|Error$"))
(expression_switch_statement [(expression_case) (default_case)] @case) @is.switch
(expression_switch_statement value: (_) @subject) @is.switch
(expression_switch_statement initializer: (_) @first) @is.switch
(type_switch_statement value: (_) @subject [(type_case) (default_case)] @case) @is.switch
(select_statement [(communication_case) (default_case)] @case) @is.switch
(expression_case value: (expression_list (_) @test)) @is.case
(expression_case (statement_list) @body) @is.case
(type_case type: (_) @test) @is.case
(type_case (statement_list) @body) @is.case
(communication_case communication: (_) @test) @is.case
(communication_case (statement_list) @body) @is.case
(default_case) @is.case
(default_case (statement_list) @body) @is.case
(for_statement body: (_) @body) @is.loop
(range_clause left: (expression_list (_) @target .) right: (_) @source) @is.loop
(return_statement) @is.return
[(break_statement) (continue_statement)] @is.break

(import_spec path: (interpreted_string_literal (_) @module @package) !name) @is.import
(import_spec name: (_) @name path: (interpreted_string_literal (_) @module)) @is.import
