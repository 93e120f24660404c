-- A similarity in words, from 'very weak' to 'very strong'.
create macro strength(similarity) as case
    when round(similarity, 2) >= 0.8 then 'very strong'
    when round(similarity, 2) >= 0.6 then 'strong'
    when round(similarity, 2) >= 0.4 then 'moderate'
    when round(similarity, 2) >= 0.2 then 'weak'
    when similarity > 0 then 'very weak'
    when similarity = 0 then 'none'
    when similarity < 0 then 'opposite'
end
