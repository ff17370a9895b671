{#
  One row of prices for each `model` in the relation that has any. A response names a dated model,
  such as openai/gpt-4o-2024-08-06, and prices name its alias.
#}
{% macro prices_of(relation) -%}
    (
        select models.model, prices.* exclude (model)
        from (
            select
                model,
                unnest([
                    model,
                    regexp_replace(model, '^.*/', ''),
                    regexp_replace(model, '[-@](\d{4}-?\d\d-?\d\d|\d{4}|latest)$', ''),
                    regexp_replace(model, '^.*/|[-@](\d{4}-?\d\d-?\d\d|\d{4}|latest)$', '', 'g')
                ]) as alias,
            from (select distinct model from {{ relation }})
        ) as models
        inner join {{ source('settings', 'prices') }} as prices on prices.model = models.alias
        qualify row_number() over (
            partition by models.model order by length(prices.model) desc, prices.model
        ) = 1
    )
{%- endmacro %}


{# What a row's tokens cost in US dollars, at the `prices` that it is joined to. #}
{% macro priced_tokens() -%}
    (
        prices.input * input_tokens
        + (prices.cache_read - prices.input) * coalesce(cache_read_tokens, 0)
        + (prices.cache_write - prices.input) * coalesce(cache_write_tokens, 0)
        + prices.output * output_tokens
    ) / 1e6
{%- endmacro %}
